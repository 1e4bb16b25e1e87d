"""Synthetic sounds that call for someone, and are no danger."""

import numpy as np
from scipy import signal

from .waves import Random, add_at, log_uniform, normalised, struck, times, tone

BAR = np.array([1, 2.76, 5.4, 8.93])  # The partials of a struck bar.


def beep(rng: Random, seconds: float) -> np.ndarray:
    """An oven, an alarm clock or a reversing van, outside a smoke alarm's pitch. Or a lone pip."""
    t = times(seconds)
    if rng.random() < 0.25:
        pitch, on = rng.uniform(2300, 4000), t < rng.uniform(0.03, 0.13)
    else:
        pitch = rng.choice([2048, 4096, rng.uniform(4100, 5000), *rng.uniform(700, 2200, 3)])
        beats, group = t / log_uniform(rng, 0.12, 1.3), rng.choice([1, 2, 4, 5, 99])
        on = (beats % 1 < rng.uniform(0.3, 0.7)) & (beats % (2 * group + 2) < group)
    return normalised(tone(rng, np.full_like(t, pitch), rng.integers(1, 6)) * on)


def doorbell(rng: Random, seconds: float) -> np.ndarray:
    """A ding-dong, from struck bars or from a loudspeaker."""
    wave, t = np.zeros(len(times(seconds))), times(2.5)
    partials = BAR if rng.random() < 0.6 else np.arange(1, 8, rng.integers(1, 3))
    gains = rng.uniform(0.1, 1, len(partials)) * partials ** -rng.uniform(0.3, 2)
    decays = rng.uniform(1, 4) * partials ** rng.uniform(0, 0.8)
    high, gap = rng.uniform(520, 1100), rng.uniform(0.25, 0.9)
    for number, pitch in enumerate(
        [high, high / 2 ** (rng.uniform(2.7, 5) / 12)] * rng.choice([1, 1, 2])
    ):
        add_at(wave, number * gap, struck(t, pitch * partials, gains, decays) * rng.uniform(0.6, 1))
    return normalised(wave)


def knock(rng: Random, seconds: float) -> np.ndarray:
    """Knuckles on a wooden door."""
    wave, t = np.zeros(len(times(seconds))), times(0.25)
    modes = np.exp(rng.uniform(np.log(70), np.log(rng.uniform(900, 3500)), 30))
    gains, decays = modes ** -rng.uniform(0, 0.9), rng.uniform(15, 45) * (modes / 100) ** 0.5
    gap = rng.uniform(0.13, 0.35)
    for number in range(rng.integers(2, 8)):
        rap = struck(t, modes, gains * rng.uniform(0.5, 1, len(modes)), decays)
        rap += rng.standard_normal(len(t)) * np.exp(-250 * t) * rap.max() * rng.uniform(0.02, 0.2)
        add_at(wave, gap * (number + rng.uniform(0, 0.15)), rap * rng.uniform(0.6, 1))
    return normalised(wave)


def telephone(rng: Random, seconds: float) -> np.ndarray:
    """An electronic trill, or a clapper between two gongs."""
    t = times(seconds)
    ringing, strokes = t % rng.uniform(2.5, 5) < rng.uniform(0.8, 2), rng.uniform(10, 25) * t
    if rng.random() < 0.5:
        pitch = rng.uniform(600, 1700) * np.where(strokes % 1 < 0.5, 1, rng.uniform(1.15, 1.35))
        return normalised(tone(rng, pitch, rng.integers(1, 8)) * ringing)
    pitches = (
        rng.uniform(800, 1600) * np.outer([1, rng.uniform(1.1, 1.3)], [1, 2.3, 3.9, 5.6]).ravel()
    )
    ring = struck(times(1), pitches, rng.uniform(0.2, 1, 8), rng.uniform(3, 12, 8))
    blows = np.diff(np.floor(strokes), prepend=-1) * ringing * rng.uniform(0.5, 1, len(t))
    return normalised(signal.fftconvolve(blows, ring)[: len(t)])
