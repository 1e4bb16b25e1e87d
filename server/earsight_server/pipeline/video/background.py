"""Learns which parts of a fixed view never rest, as leaves and clocks do not. Plain policy."""

from collections import deque

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from earsight_server.config.tuning import BackgroundTuning
from earsight_server.pipeline.view import View


class Background:
    def __init__(self, tuning: BackgroundTuning) -> None:
        self._tuning = tuning
        self._changes: deque[np.ndarray] = deque(maxlen=self._tuning.steps)
        self._previous: View | None = None

    def add(self, view: View) -> None:
        if self._previous:
            self._changes.append(np.abs(view.blocks - self._previous.blocks).mean(2))
        self._previous = view

    def explains(self, changes: np.ndarray, allowed: float) -> bool:
        """Whether each block has changed by no more than it keeps doing, and `allowed`."""
        if len(self._changes) < self._tuning.steps:
            return False
        usual = np.sort(self._changes, axis=0)[-self._tuning.restless_steps]
        restless = usual > self._tuning.restless_above
        if restless.mean() > self._tuning.most_restless:
            return False
        # A gust reaches a little further than the breeze did.
        around = sliding_window_view(np.pad(usual * restless, 1), (3, 3)).max((2, 3))
        return bool(
            (
                changes
                <= allowed + np.minimum(self._tuning.margin * around, self._tuning.max_allowance)
            ).all()
        )
