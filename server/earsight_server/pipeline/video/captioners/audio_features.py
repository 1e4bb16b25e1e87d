"""Audio features for each second of a stream, for a captioner that listens."""

from collections import deque
from collections.abc import Iterable
from functools import partial

import av
import numpy as np

from earsight_protos.bundle_pb2 import FeatureModel
from earsight_server.media.audio import SAMPLE_RATE, FrameWindows
from earsight_server.media.decode import TimedFrame
from earsight_server.pipeline.worker import Worker
from earsight_server.runtime.graph import Infer

MAX_WAITING = 4

Patch = tuple[float, np.ndarray]  # The time of its end, and its features.


class AudioFeatures:
    """A track. Silence has no patches, so that a muted track and a missing one are alike."""

    def __init__(
        self, model: FeatureModel, infer: Infer, seconds: int | None = None, live: bool = False
    ) -> None:
        self._worker = Worker(live, MAX_WAITING)
        self.patches: deque[Patch] = deque(maxlen=seconds)
        self._size, self._infer = model.size, infer
        self._windows = FrameWindows(max(model.size, SAMPLE_RATE), SAMPLE_RATE)

    def add(self, timed: TimedFrame) -> None:
        if isinstance(timed.frame, av.AudioFrame):
            self._hear(self._windows.add(timed.time, timed.frame))

    def finish(self) -> None:
        self._hear(self._windows.flush())
        self._worker.drain()

    def abandon(self) -> None:
        self._worker.abandon()

    def _hear(self, windows: Iterable[tuple[float, np.ndarray]]) -> None:
        for time, window in windows:
            if window[-SAMPLE_RATE:].any():
                self._worker.add(partial(self._extract, time, window[-self._size :]))

    def _extract(self, time: float, samples: np.ndarray) -> None:
        self.patches.append((time, self._infer({"samples": samples})["features"]))


def audio_vector(patches: Iterable[Patch], start: float, end: float, units: int) -> np.ndarray:
    """The mean of the patches whose last second is centred in the span. Zeros if there are none."""
    heard = [features for time, features in patches if start <= time - 0.5 <= end]
    return np.mean(heard, axis=0) if heard else np.zeros(units, np.float32)
