"""Appearance and motion features for each step, computed only when the view has changed."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .graph import Tensors
from .picture import Picture
from .steps import CLIP_FRAMES, Step
from .view import CHANGED_ABOVE, CLEAR, View

Infer = Callable[[Tensors], Tensors]
SETTLED_BELOW = 30.0  # The change of any block since the last step, in 8-bit levels.


@dataclass(frozen=True)
class Observation:
    """All that the timeline knows of one step."""

    time: float
    appearance: np.ndarray  # Of unit length.
    motion: np.ndarray
    usable: bool
    settled: bool


class FeatureTrack:
    def __init__(self, appearance: Infer, size: int, motion: Infer, frames_per_step: int) -> None:
        self._appearance_of, self._size, self._motion_of = appearance, size, motion
        self._embedded: View | None = None
        self._previous: View | None = None
        self._appearance: np.ndarray = np.zeros(0)
        self._motion: np.ndarray = np.zeros(0)
        # Motion is stale until a whole clip has passed without a change.
        self._changes: deque[bool] = deque(maxlen=CLIP_FRAMES // frames_per_step + 1)

    def add(self, step: Step) -> Observation | None:
        """An unusable view keeps the last usable one's features; before any, there are none."""
        view = step.view
        usable = view.condition == CLEAR
        if usable:
            self._changes.append(self._embed(step.picture, view))
            if any(self._changes):
                self._motion = self._motion_of({"pixels": np.stack(step.clip)})["features"]
        settled = self._previous is not None and view.change_from(self._previous) < SETTLED_BELOW
        self._previous = view
        if self._embedded is None:
            return None
        return Observation(step.time, self._appearance, self._motion, usable, settled)

    def _embed(self, picture: Picture, view: View) -> bool:
        if self._embedded is not None and view.change_from(self._embedded) <= CHANGED_ABOVE:
            return False
        features = self._appearance_of({"pixels": picture.rgb(self._size)})["features"]
        self._appearance = features / max(float(np.linalg.norm(features)), 1e-6)
        self._embedded = view
        return True
