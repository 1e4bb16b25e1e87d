"""Synthetic sirens, horns and alarms, as they sound close by."""

import numpy as np
from scipy import ndimage, signal

from earsight_server.media.audio import SAMPLE_RATE

from .waves import (
    Random,
    add_at,
    log_uniform,
    normalised,
    periodic,
    resonant,
    times,
    tone,
    wavering,
)


def siren(rng: Random, seconds: float) -> np.ndarray:
    """One siren or two, on vehicles that move."""
    t = times(seconds)
    wave = np.zeros(len(t))
    for gain in (1, rng.uniform(0.2, 1))[: 1 + (rng.random() < 0.2)]:
        passing = np.tanh((t - rng.uniform(-3, seconds + 3)) / rng.uniform(0.4, 3))
        pitch = _siren_pitch(rng, t) * (1 - rng.uniform(0, 0.05) * passing)
        own = tone(rng, pitch, rng.integers(1, 13))
        if rng.random() < 0.12:  # A rotor with two rings of ports.
            own += tone(rng, pitch * rng.choice([5 / 6, 3 / 4]), 6) * rng.uniform(0.4, 1)
        wave += gain * own * wavering(rng, t, rng.uniform(0, 0.5), rng.uniform(0.5, 8))
    return normalised(resonant(rng, wave, rng.uniform(0, 0.8)))


def _siren_pitch(rng: Random, t: np.ndarray) -> np.ndarray:
    style = rng.choice(["wail", "rotor", "yelp", "two-tone"], p=[0.48, 0.2, 0.19, 0.13])
    if style == "two-tone":
        high = signal.square(2 * np.pi * (t / rng.uniform(0.6, 1.8) + rng.random())) > 0
        return rng.uniform(380, 950) * np.where(high, rng.uniform(1.18, 1.45), 1)
    low, top, period, rise = {
        "wail": (rng.uniform(450, 800), rng.uniform(1150, 1800), rng.uniform(2, 7), 0.5),
        "rotor": (rng.uniform(200, 500), rng.uniform(650, 1500), rng.uniform(5, 14), 0.35),
        "yelp": (rng.uniform(500, 850), rng.uniform(1200, 1900), log_uniform(rng, 0.08, 0.7), 0.5),
    }[style]
    cycle, rise = (t / period + rng.random()) % 1, rise * rng.uniform(0.6, 1.4)
    rising = cycle < rise
    progress = np.where(rising, cycle / rise, (cycle - rise) / (1 - rise))
    if rng.random() < 0.2:
        eased = (1 - np.cos(np.pi * progress)) / 2
    else:  # A capacitor charges, or a rotor gains speed, ever more slowly.
        bend = np.where(rising, rng.uniform(0.1, 3.5), rng.uniform(0.1, 3.5))
        eased = np.expm1(-bend * progress) / np.expm1(-bend)
    return low + (top - low) * np.where(rising, eased, 1 - eased)


def horn(rng: Random, seconds: float) -> np.ndarray:
    """Toots or a long blast from a car's one or two horns, or from a lorry's chord."""
    is_lorry = rng.random() < 0.15
    base = rng.uniform(170, 340) if is_lorry else rng.uniform(300, 520)
    pitches = base * np.cumprod([1, *rng.uniform(1.14, 1.3, rng.integers(2) + is_lorry)])
    peak, width = rng.uniform(1800, 3800), rng.uniform(300, 1200)  # The diaphragm's resonance.
    n, slope, boost = np.arange(1, 41), rng.uniform(0.2, 1.5), log_uniform(rng, 0.3, 15)
    timbres = [
        n**-slope
        * rng.lognormal(0, 0.6, len(n))
        * (1 + boost * np.exp(-(((n * pitch - peak) / width) ** 2)))
        * rng.uniform(0.4, 1)
        for pitch in pitches
    ]
    wave, start = np.zeros(len(times(seconds))), 0.0
    for _ in range(rng.choice([1, 1, 2, 3])):
        t = times(log_uniform(rng, 0.09, 3))
        bend = 1 - rng.uniform(0, 0.06) * np.exp(-t / 0.02) + rng.normal(0, 0.004) * t
        bend *= wavering(rng, t, rng.uniform(0, 0.003), 60)
        blast = sum(periodic(p * bend, gains) for p, gains in zip(pitches, timbres, strict=True))
        edges = np.minimum(np.minimum(t / rng.uniform(0.003, 0.03), (t[-1] - t) / 0.03), 1)
        add_at(wave, start, blast * edges * wavering(rng, t, rng.uniform(0, 0.15), 5))
        start += t[-1] + log_uniform(rng, 0.05, 0.6)
    wave += rng.standard_normal(len(wave)) * wave * log_uniform(rng, 0.01, 0.3)
    muffled = signal.butter(rng.integers(1, 4), log_uniform(rng, 1500, 7500), fs=SAMPLE_RATE)
    return normalised(signal.lfilter(*muffled, wave))


def alarm(rng: Random, seconds: float) -> np.ndarray:
    """A smoke alarm's three long beeps (ISO 8201), a carbon monoxide alarm's four short ones
    (UL 2034), or the even beeps, warbles and sweeps of older sounders."""
    t = times(seconds)
    style = rng.choice(["three", "four", "even", "sweep"], p=[0.36, 0.2, 0.34, 0.1])
    pitch = np.full_like(
        t, rng.uniform(2800, 3500) if rng.random() < 0.5 else rng.uniform(2350, 4000)
    )
    harmonics = rng.integers(1, 4)
    if style in ("three", "four") and rng.random() < 0.4:  # The low tone that wakes sleepers.
        pitch[:] = rng.normal(520, 12) if rng.random() < 0.75 else rng.uniform(600, 2350)
        harmonics = rng.choice([1, 5, 15, 15])
    if style == "three":
        beats = t / rng.uniform(0.85, 1.15)
        on = (beats % 1 < rng.uniform(0.42, 0.65)) & (beats % 4 < 3)
    elif style == "four":
        beats = t / rng.uniform(0.17, 0.24)
        on = (beats % 1 < rng.uniform(0.45, 0.6)) & (beats % rng.integers(8, 30) < 4)
    else:
        beats = t / log_uniform(rng, 0.12, 1.0)
        on = beats % 1 < (rng.uniform(0.4, 0.88) if style == "even" else rng.uniform(0.7, 1.5))
    if style == "sweep":
        pitch *= (
            0.85 + rng.uniform(0.08, 0.35) * signal.sawtooth(2 * np.pi * beats, rng.random()) / 2
        )
    elif pitch[0] > 2000:  # A piezo disc takes a moment to settle.
        pitch *= 1 + rng.normal(0, 0.015) * np.exp(-8 * (beats % 1))
    n = np.arange(1, harmonics + 1)
    square = periodic(pitch, np.where(n % 2, 1, rng.uniform(0, 0.2)) / n)
    wave = square if rng.random() < 0.5 else tone(rng, pitch, harmonics)
    return normalised(wave * ndimage.uniform_filter1d(on * 1.0, rng.integers(1, SAMPLE_RATE // 80)))
