"""Samples video of any frame rate into steps of fixed media time."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from .picture import Picture

STEP_SECONDS = 0.5
CLIP_FRAMES = 16


@dataclass(frozen=True)
class Step:
    time: float
    picture: Picture
    clip: tuple[np.ndarray, ...]  # The last CLIP_FRAMES samples, oldest first.


class StepSampler:
    """Fills evenly spaced slots with frames, repeating a frame for as long as it is on show."""

    def __init__(self, clip_size: int, frames_per_step: int) -> None:
        self._size, self._frames_per_step = clip_size, frames_per_step
        self._interval = STEP_SECONDS / frames_per_step
        self._clip: deque[np.ndarray] = deque(maxlen=CLIP_FRAMES)
        self._shown: Picture | None = None
        self._slot = 0

    def add(self, time: float, picture: Picture) -> Iterator[Step]:
        slot = round(time / self._interval)
        if self._shown is None:
            self._slot = slot - slot % self._frames_per_step
            self._clip.extend([picture.rgb(self._size)] * CLIP_FRAMES)
        while self._slot <= slot:
            shown = self._shown if self._shown and self._slot < slot else picture
            self._clip.append(shown.rgb(self._size))
            if self._slot % self._frames_per_step == 0:
                yield Step(self._slot * self._interval, shown, tuple(self._clip))
            self._slot += 1
        self._shown = picture
