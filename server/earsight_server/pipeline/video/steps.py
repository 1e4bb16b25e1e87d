"""Samples video of any frame rate into steps of fixed media time."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from earsight_protos.bundle_pb2 import Features
from earsight_server.config.tuning import TUNING, ViewTuning
from earsight_server.inference.features import CLIP_FRAMES, STEP_SECONDS
from earsight_server.media.picture import Picture
from earsight_server.pipeline.view import SIZE, View

MAX_WAITING_SECONDS = 2.0  # On a live stream, steps that have waited longer are dropped.
# Where no motion is read. A frame takes its nearest slot, so with fewer a step would show the past.
USUAL_FRAMES_PER_STEP = 4


@dataclass(frozen=True)
class Step:
    """One sample of the video, with the clip that ends there."""

    time: float
    picture: Picture
    view: View
    clip: tuple[np.ndarray, ...]  # The last CLIP_FRAMES samples, oldest first.


class StepSampler:
    """Fills evenly spaced slots with frames, repeating a frame for as long as it is on show.

    Scaling a frame costs about as much as decoding it. So between two steps that look the same,
    the later step's frame stands in for all."""

    def __init__(
        self,
        clip_size: int,
        frames_per_step: int,
        seconds: float = STEP_SECONDS,
        tuning: ViewTuning = TUNING.view,
    ) -> None:
        self._tuning = tuning
        self._size, self._frames_per_step = clip_size, frames_per_step
        self._interval = seconds / frames_per_step
        self.clip: tuple[np.ndarray, ...] = ()  # The latest step's.
        self._clip: deque[np.ndarray] = deque(maxlen=CLIP_FRAMES)
        self._shown: Picture | None = None
        self._slot = 0
        self._unscaled: list[Picture] = []
        self._view: View | None = None

    @classmethod
    def of(cls, features: Features, tuning: ViewTuning = TUNING.view) -> Self:
        motion = features.motion
        frames = motion.frames_per_step or USUAL_FRAMES_PER_STEP
        return cls(motion.size or SIZE, frames, features.step, tuning)

    def restart(self) -> None:
        """The time until the next frame is left without steps."""
        self._shown, self._unscaled = None, []

    def add(self, time: float, picture: Picture) -> Iterator[Step]:
        slot = round(time / self._interval)
        if self._shown is None:
            self._slot = slot - slot % self._frames_per_step
            self._clip.extend([picture.rgb(self._size)] * CLIP_FRAMES)
        while self._slot <= slot:
            shown = self._shown if self._shown and self._slot < slot else picture
            self._unscaled.append(shown)
            if self._slot % self._frames_per_step == 0:
                yield self._step(shown)
            self._slot += 1
        self._shown = picture

    def _step(self, picture: Picture) -> Step:
        view = View.of(picture, self._tuning)
        still = self._view is not None and view.change_from(self._view) < self._tuning.still_below
        self._clip.extend((picture if still else each).rgb(self._size) for each in self._unscaled)
        self._view, self._unscaled, self.clip = view, [], tuple(self._clip)
        return Step(self._slot * self._interval, picture, view, self.clip)
