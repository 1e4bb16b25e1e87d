"""One stream's audio: frames in, sound events out. It never waits for video work."""

import math
from collections import deque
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
        self._infer = engine.stages["sound"].caller(outlet.live)
        self._state = {"state": engine.blanks["sound"]["state"]} if model.memory else {}
        self._silence = [0.0] * len(model.labels)
        self._track = MonoTrack()
        self._size, hop = model.window, round(HOP_SECONDS * SAMPLE_RATE)
        self._windows = Windows(max(model.window, SILENT_SAMPLES), hop)
        # Silence is not scored, but a graph with a state must catch up on it afterwards.
        self._unheard: deque[np.ndarray] = deque(maxlen=math.ceil(model.memory / hop) + 1)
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
            for event in self._events.add(time, self._scores(window)):
                self._outlet.emit(event)
            self._outlet.observe_lag("sound", time)

    def _scores(self, window: np.ndarray) -> list[float]:
        self._unheard.append(window[-self._size :])
        if np.abs(window[-SILENT_SAMPLES:]).max() < SILENT_BELOW:
            return self._silence
        while self._unheard:
            outputs = self._infer({"samples": self._unheard.popleft(), **self._state})
            self._state = {name: outputs[f"next_{name}"].copy() for name in self._state}
        return outputs["scores"].tolist()
