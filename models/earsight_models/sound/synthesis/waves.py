"""What every synthetic sound is made of."""

import numpy as np

from earsight_server.media.audio import SAMPLE_RATE

Random = np.random.Generator
CYCLE = 4096  # Samples in a tone's table.


def times(seconds: float) -> np.ndarray:
    return np.arange(round(seconds * SAMPLE_RATE)) / SAMPLE_RATE


def normalised(wave: np.ndarray) -> np.ndarray:
    return (0.5 * wave / np.abs(wave).max()).astype(np.float32)


def wavering(rng: Random, t: np.ndarray, depth: float, per_second: float) -> np.ndarray:
    knots = np.linspace(0, t[-1], 2 + int(t[-1] * per_second))
    return np.exp(depth * np.interp(t, knots, rng.standard_normal(len(knots))))


def log_uniform(rng: Random, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def periodic(pitch: np.ndarray, gains: np.ndarray) -> np.ndarray:
    """A wave with these gains for its harmonics, without those that would alias."""
    kept = gains[: max(1, int(SAMPLE_RATE / 2 / pitch.max()))]
    table = np.fft.irfft(np.append(0, -0.5j * CYCLE * kept), CYCLE)
    return table[(np.cumsum(pitch) * (CYCLE / SAMPLE_RATE)).astype(int) % CYCLE]


def tone(rng: Random, pitch: np.ndarray, harmonics: int | np.integer) -> np.ndarray:
    slope, even = rng.uniform(0.5, 3), rng.choice([0.1, 1])
    n = np.arange(1, harmonics + 1)
    return periodic(pitch, n**-slope * rng.uniform(0.3, 1, harmonics) * np.where(n % 2, 1, even))


def resonant(rng: Random, wave: np.ndarray, depth: float) -> np.ndarray:
    """Through a body with its own peaks and dips."""
    spectrum = np.fft.rfft(wave)
    octaves = np.log2(1 + np.fft.rfftfreq(len(wave), 40 / SAMPLE_RATE))
    return np.fft.irfft(spectrum * wavering(rng, octaves, depth, rng.uniform(1, 10)), len(wave))


def struck(t: np.ndarray, pitches: np.ndarray, gains: np.ndarray, decays: np.ndarray) -> np.ndarray:
    """Partials that die away, each at its own rate a second."""
    kept = pitches < SAMPLE_RATE / 2
    phases = (2 * np.pi * np.outer(pitches[kept], t)).astype(np.float32)
    return gains[kept] @ (np.sin(phases) * np.exp(-np.outer(decays[kept], t), dtype=np.float32))


def add_at(wave: np.ndarray, seconds: float, part: np.ndarray) -> None:
    place = wave[round(seconds * SAMPLE_RATE) :][: len(part)]
    place += part[: len(place)]
