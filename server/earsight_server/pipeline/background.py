"""Learns which parts of a fixed view never rest, as leaves and clocks do not. Plain policy."""

from collections import deque

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .view import CHANGED_ABOVE, View

STEPS = 30  # That are remembered. A passer-by is gone from a block in far fewer.
RESTLESS_STEPS, RESTLESS_ABOVE = 8, 1.5  # A block is restless if it changes so often by so much.
MOST_RESTLESS = 0.7  # Of the blocks. If more are, it is the camera that moves.
MARGIN, MAX_ALLOWANCE = 3.0, 60.0
# What has been passed over is looked at this often all the same, and counts if the appearance
# network finds it this far from the last look, in cosine distance. Wind alone can give half that.
RECHECK_SECONDS, NEWS_ABOVE = 4.0, 0.2


class Background:
    def __init__(self) -> None:
        self._changes: deque[np.ndarray] = deque(maxlen=STEPS)
        self._previous: View | None = None

    def add(self, view: View) -> None:
        if self._previous:
            self._changes.append(np.abs(view.blocks - self._previous.blocks).mean(2))
        self._previous = view

    def explains(self, changes: np.ndarray) -> bool:
        """Whether each block has changed by no more than it keeps doing."""
        if len(self._changes) < STEPS:
            return False
        usual = np.sort(self._changes, axis=0)[-RESTLESS_STEPS]
        restless = usual > RESTLESS_ABOVE
        if restless.mean() > MOST_RESTLESS:
            return False
        # A gust reaches a little further than the breeze did.
        around = sliding_window_view(np.pad(usual * restless, 1), (3, 3)).max((2, 3))
        return bool((changes <= CHANGED_ABOVE + np.minimum(MARGIN * around, MAX_ALLOWANCE)).all())
