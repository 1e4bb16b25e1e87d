"""One stream's audio: frames in, sound events out. It never waits for video work."""

from collections.abc import Iterable

import av
import numpy as np

from .audio import SAMPLE_RATE, MonoTrack, Windows
from .engine import Engine
from .outlet import Outlet
from .sounds import HOP_SECONDS, SoundEvents

SILENT_BELOW = 3e-4  # A peak of -70 dBFS.
SILENT_SAMPLES = SAMPLE_RATE // 2


class Hearing:
    def __init__(self, engine: Engine, outlet: Outlet) -> None:
        model = engine.manifest.sound
        self._outlet = outlet
        self._score = engine.stages["sound"].caller(outlet.live)
        self._silence = [0.0] * len(model.labels)
        self._track = MonoTrack()
        self._windows = Windows(model.window, round(HOP_SECONDS * SAMPLE_RATE))
        self._events = SoundEvents(list(model.labels), outlet.new_id)

    def add(self, time: float, frame: av.AudioFrame) -> None:
        for samples in self._track.add(time, frame):
            self._hear(self._windows.add(samples))

    def finish(self) -> None:
        for samples in self._track.flush():
            self._hear(self._windows.add(samples))
        self._hear(self._windows.flush())
        for event in self._events.finish():
            self._outlet.emit(event)

    def _hear(self, windows: Iterable[tuple[float, np.ndarray]]) -> None:
        for time, window in windows:
            silent = np.abs(window[-SILENT_SAMPLES:]).max() < SILENT_BELOW
            scores = (
                self._silence if silent else self._score({"samples": window})["scores"].tolist()
            )
            for event in self._events.add(time, scores):
                self._outlet.emit(event)
            self._outlet.observe_lag("sound", time)
