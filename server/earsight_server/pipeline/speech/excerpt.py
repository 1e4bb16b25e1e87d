"""The sound that has not been written down yet, and where it is active. Plain policy."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from earsight_server.config.speech_tuning import SpeechTuning
from earsight_server.media.audio import SAMPLE_RATE

FRAME_SAMPLES = 400
FRAME_SECONDS = FRAME_SAMPLES / SAMPLE_RATE
VOICE_BINS = slice(4, 150)  # 160 Hz to 6 kHz.
WINDOW = np.hanning(FRAME_SAMPLES) / FRAME_SAMPLES
SILENCE = 1e-11  # A power that is below what 16 bits hold.
GAP_SECONDS = 0.15  # Longer than the silence within a "p" or a "t".
SMOOTHED_FRAMES, BACKGROUND_PERCENTILE = 3, 10


def _empty() -> np.ndarray:
    return np.zeros(0, np.float32)


def levels_of(samples: np.ndarray) -> np.ndarray:
    """Of each frame, in decibels."""
    spectra = np.fft.rfft(samples.reshape(-1, FRAME_SAMPLES) * WINDOW)[:, VOICE_BINS]
    return 10 * np.log10(np.square(np.abs(spectra)).sum(1) + SILENCE)


@dataclass(frozen=True)
class Excerpt:
    """Times are the stream's."""

    first: int = 0  # The number of its first frame in the stream.
    samples: np.ndarray = field(default_factory=_empty)
    levels: np.ndarray = field(default_factory=_empty)

    @property
    def start(self) -> float:
        return self.first * FRAME_SECONDS

    @property
    def end(self) -> float:
        return (self.first + len(self.levels)) * FRAME_SECONDS

    def extended(self, samples: np.ndarray) -> Self:
        levels = np.concatenate([self.levels, levels_of(samples)])
        return replace(self, samples=np.concatenate([self.samples, samples]), levels=levels)

    def between(self, start: float, end: float) -> Self:
        times = np.clip([start, max(start, end)], self.start, self.end)
        low, high = (round(time / FRAME_SECONDS) - self.first for time in times)
        samples = self.samples[low * FRAME_SAMPLES : high * FRAME_SAMPLES]
        return replace(self, first=self.first + low, samples=samples, levels=self.levels[low:high])

    def since(self, time: float) -> Self:
        return self.between(time, self.end)

    def active(self, background: np.ndarray, tuning: SpeechTuning) -> np.ndarray:
        """The start of each frame that stands out from these recent levels."""
        if not len(self.levels):
            return _empty()
        levels = self._smoothed()
        floor, peak = np.percentile(background, BACKGROUND_PERCENTILE), levels.max()
        margin = max(tuning.above_background, tuning.share_of_range * (peak - floor))
        frames = np.flatnonzero(levels > max(floor + margin, peak - tuning.below_peak))
        return (self.first + frames) * FRAME_SECONDS

    def quietest(self) -> float:
        if not len(self.levels):
            return self.start
        return (self.first + int(self._smoothed().argmin()) + 0.5) * FRAME_SECONDS

    def level_at(self, time: float) -> float:
        return float(self.between(time - GAP_SECONDS / 2, time + GAP_SECONDS / 2).levels.mean())

    def _smoothed(self) -> np.ndarray:
        """The median of neighbours, so that a click is no activity."""
        padded = np.pad(self.levels, SMOOTHED_FRAMES // 2, "edge")
        return np.median(np.lib.stride_tricks.sliding_window_view(padded, SMOOTHED_FRAMES), 1)
