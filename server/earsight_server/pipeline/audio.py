"""Turns decoded audio into one unbroken mono track, and cuts that into windows."""

from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np

from earsight_protos.resampling import Resampler

from .decode import decode_file

SAMPLE_RATE = 16_000
HOP_SECONDS = 0.25  # Between the windows that the sound models hear.
HOP_SAMPLES = round(HOP_SECONDS * SAMPLE_RATE)
MAX_DRIFT = 0.25  # Seconds by which samples may trail their timestamps before silence is put in.


class MonoTrack:
    """Resamples whatever arrives; sample n lies n / SAMPLE_RATE seconds into the stream."""

    def __init__(self) -> None:
        self._resampler = Resampler("flt", None, SAMPLE_RATE)
        self._count = 0

    def add(self, time: float, frame: av.AudioFrame) -> Iterator[np.ndarray]:
        if time - self._count / SAMPLE_RATE > MAX_DRIFT:
            yield from self.flush()
            missing = round(time * SAMPLE_RATE) - self._count
            self._count += missing
            for done in range(0, missing, SAMPLE_RATE):
                yield np.zeros(min(SAMPLE_RATE, missing - done), np.float32)
        frame.pts = None
        yield from self._mono(self._resampler.resample(frame))

    def flush(self) -> Iterator[np.ndarray]:
        return self._mono(self._resampler.flush())

    def _mono(self, frames: list[av.AudioFrame]) -> Iterator[np.ndarray]:
        for resampled in frames:
            self._count += resampled.samples
            channels = resampled.to_ndarray().reshape(resampled.samples, -1)
            mono = channels.mean(axis=1) if channels.shape[1] > 1 else channels[:, 0]
            yield mono if np.abs(mono).max() <= 1 else np.nan_to_num(mono).clip(-1, 1)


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


def audio_pieces(path: Path, max_seconds: float = float("inf")) -> Iterator[np.ndarray]:
    """A file's sound, as the server would hear it."""
    track = MonoTrack()
    for time, _, frame in decode_file(path, sound_only=True):
        if time > max_seconds:
            break
        if isinstance(frame, av.AudioFrame):
            yield from track.add(time, frame)
    yield from track.flush()


def read_audio(path: Path, max_seconds: float = float("inf")) -> np.ndarray:
    return np.concatenate([np.zeros(0, np.float32), *audio_pieces(path, max_seconds)])
