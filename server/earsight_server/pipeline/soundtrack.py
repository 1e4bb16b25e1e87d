"""Audio features for each second of a stream, for a captioner that listens."""

from collections import deque
from collections.abc import Iterable

import av
import numpy as np

from earsight_protos.bundle_pb2 import FeatureModel

from .audio import SAMPLE_RATE, MonoTrack, Windows
from .features import Infer

Patch = tuple[float, np.ndarray]  # The time of its end, and its features.


class Soundtrack:
    """Silence has no patches, so that a muted track and a missing one are alike."""

    def __init__(self, model: FeatureModel, infer: Infer, seconds: int | None = None) -> None:
        self.patches: deque[Patch] = deque(maxlen=seconds)
        self._size, self._infer = model.size, infer
        self._track = MonoTrack()
        self._windows = Windows(max(model.size, SAMPLE_RATE), SAMPLE_RATE)

    def add(self, time: float, frame: av.AudioFrame) -> None:
        for samples in self._track.add(time, frame):
            self._hear(self._windows.add(samples))

    def finish(self) -> None:
        for samples in self._track.flush():
            self._hear(self._windows.add(samples))
        self._hear(self._windows.flush())

    def _hear(self, windows: Iterable[tuple[float, np.ndarray]]) -> None:
        for time, window in windows:
            if window[-SAMPLE_RATE:].any():
                features = self._infer({"samples": window[-self._size :]})["features"]
                self.patches.append((time, features))


def audio_vector(patches: Iterable[Patch], start: float, end: float, units: int) -> np.ndarray:
    """The mean of the patches whose last second is centred in the span. Zeros if there are none."""
    heard = [features for time, features in patches if start <= time - 0.5 <= end]
    return np.mean(heard, axis=0) if heard else np.zeros(units, np.float32)
