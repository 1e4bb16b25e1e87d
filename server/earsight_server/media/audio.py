"""Turns decoded audio into one unbroken mono track, and cuts that into windows."""

from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np

from earsight_protos.media.resampling import Resampler

from .decode import decode_file
from .downmix import OffsetRemover, downmix

SAMPLE_RATE = 16_000
HOP_SECONDS = 0.25  # Between the windows that the sound models hear.
HOP_SAMPLES = round(HOP_SECONDS * SAMPLE_RATE)
MAX_DRIFT = 0.25  # Seconds by which samples may trail their timestamps before silence is put in.


class MonoResampler:
    """Resamples whatever arrives; sample n lies n / SAMPLE_RATE seconds into the stream. Samples
    come out as each hop is completed, so the result does not depend on the frames' sizes."""

    def __init__(self) -> None:
        self._resampler = Resampler("flt", None, SAMPLE_RATE)
        self._count = 0
        self._pending: list[np.ndarray] = []  # Each (samples, channels).
        self._offset = OffsetRemover()

    def add(self, time: float, frame: av.AudioFrame) -> Iterator[np.ndarray]:
        if time - self._count / SAMPLE_RATE > MAX_DRIFT:
            yield from self.flush()
            missing = round(time * SAMPLE_RATE) - self._count
            self._count += missing
            for done in range(0, missing, SAMPLE_RATE):
                yield np.zeros(min(SAMPLE_RATE, missing - done), np.float32)
        frame.pts = None
        yield from self._gather(self._resampler.resample(frame))

    def flush(self) -> Iterator[np.ndarray]:
        yield from self._gather(self._resampler.flush())
        yield from self._mono()
        self._offset = OffsetRemover()

    def _gather(self, frames: list[av.AudioFrame]) -> Iterator[np.ndarray]:
        for frame in frames:
            rest = frame.to_ndarray().reshape(frame.samples, -1)
            if self._pending and self._pending[0].shape[1] != rest.shape[1]:
                yield from self._mono()
            while len(rest):
                self._pending.append(piece := rest[: HOP_SAMPLES - self._count % HOP_SAMPLES])
                rest, self._count = rest[len(piece) :], self._count + len(piece)
                if self._count % HOP_SAMPLES == 0:
                    yield from self._mono()

    def _mono(self) -> Iterator[np.ndarray]:
        if self._pending:
            block, self._pending = np.concatenate(self._pending), []
            block = block if np.abs(block).max() <= 1 else np.nan_to_num(block).clip(-1, 1)
            yield self._offset.remove(downmix(block))


class Windows:
    """A window of the latest `size` samples after every `hop`, silent before the stream began."""

    def __init__(self, size: int, hop: int) -> None:
        self._size, self._hop = size, hop
        self._samples = np.zeros(size - hop, np.float32)
        self._pending: list[np.ndarray] = []
        self._missing = hop
        self._count = 0

    def add(self, samples: np.ndarray) -> Iterator[tuple[float, np.ndarray]]:
        """Yields each completed window with the time of its end."""
        while len(samples):
            self._pending.append(samples[: self._missing])
            taken = len(self._pending[-1])
            samples, self._missing = samples[taken:], self._missing - taken
            self._count += taken
            if not self._missing:
                yield from self.flush()

    def flush(self) -> Iterator[tuple[float, np.ndarray]]:
        if self._pending:
            silence = np.zeros(self._missing, np.float32)
            self._samples = np.concatenate([self._samples, *self._pending, silence])[-self._size :]
            self._pending, self._missing = [], self._hop
            yield self._count / SAMPLE_RATE, self._samples


class FrameWindows:
    """From decoded frames straight to windows, each with the time of its end."""

    def __init__(self, size: int, hop: int) -> None:
        self._mono, self._windows = MonoResampler(), Windows(size, hop)

    def add(self, time: float, frame: av.AudioFrame) -> Iterator[tuple[float, np.ndarray]]:
        for samples in self._mono.add(time, frame):
            yield from self._windows.add(samples)

    def flush(self) -> Iterator[tuple[float, np.ndarray]]:
        for samples in self._mono.flush():
            yield from self._windows.add(samples)
        yield from self._windows.flush()


def audio_pieces(path: Path, max_seconds: float = float("inf")) -> Iterator[np.ndarray]:
    """A file's sound, as the server would hear it."""
    track = MonoResampler()
    for time, _, frame in decode_file(path, sound_only=True):
        if time > max_seconds:
            break
        if isinstance(frame, av.AudioFrame):
            yield from track.add(time, frame)
    yield from track.flush()


def read_audio(path: Path, max_seconds: float = float("inf")) -> np.ndarray:
    return np.concatenate([np.zeros(0, np.float32), *audio_pieces(path, max_seconds)])
