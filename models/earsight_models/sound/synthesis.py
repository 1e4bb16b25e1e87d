"""Synthetic sirens, alarm beeps and steady noise."""

import numpy as np
from scipy import ndimage, signal

from earsight_server.media.audio import SAMPLE_RATE

Random = np.random.Generator


def _times(seconds: float) -> np.ndarray:
    return np.arange(round(seconds * SAMPLE_RATE)) / SAMPLE_RATE


def _tone(rng: Random, pitch: np.ndarray, harmonics: int | np.integer) -> np.ndarray:
    phase = 2 * np.pi * np.cumsum(pitch) / SAMPLE_RATE
    slope, even = rng.uniform(0.5, 3), rng.choice([0.1, 1])
    wave = np.zeros_like(phase)
    for n in range(1, harmonics + 1):
        gain = n**-slope * rng.uniform(0.3, 1) * (1 if n % 2 else even)
        wave += gain * np.sin(n * phase) * (n * pitch < SAMPLE_RATE / 2)
    return wave


def _normalised(wave: np.ndarray) -> np.ndarray:
    return (0.5 * wave / np.abs(wave).max()).astype(np.float32)


def _echoed(rng: Random, wave: np.ndarray, longest: float) -> np.ndarray:
    t = _times(rng.uniform(0.05, longest))
    response = rng.standard_normal(len(t)) * np.exp(-6 * t / t[-1])
    response *= rng.uniform(0, 1.5) ** 2 / np.linalg.norm(response)
    response[0] = 1
    return _normalised(signal.fftconvolve(wave, response)[: len(wave)])


def siren(rng: Random, seconds: float) -> np.ndarray:
    """A wail, a yelp or a two-tone siren, in a street's echo."""
    t = _times(seconds)
    style = rng.choice(["wail", "yelp", "two-tone"], p=[0.5, 0.3, 0.2])
    if style == "two-tone":
        low, ratio = rng.uniform(380, 800), rng.uniform(1.2, 1.4)
        sweep = (signal.square(2 * np.pi * t / rng.uniform(0.8, 1.8)) + 1) / 2
    else:
        low, ratio = rng.uniform(450, 850), rng.uniform(1.6, 2.6)
        period = rng.uniform(2.5, 8) if style == "wail" else rng.uniform(0.15, 0.5)
        ramp = signal.sawtooth(2 * np.pi * (t / period + rng.random()), rng.uniform(0.3, 0.7))
        sweep = 1 - ((1 - ramp) / 2) ** rng.uniform(1, 2.2)
    pitch = low * (1 + (ratio - 1) * sweep) * (1 + rng.uniform(-0.04, 0.04) * t / seconds)
    return _echoed(rng, _tone(rng, pitch, rng.integers(1, 8)), 1.5)


def alarm(rng: Random, seconds: float) -> np.ndarray:
    """Beeps at one pitch, evenly or in groups, as smoke alarms and alarm clocks make them."""
    t = _times(seconds)
    period = np.exp(rng.uniform(np.log(0.12), np.log(1.2)))
    beeping = (t / period) % 1 < rng.uniform(0.3, 0.7)
    if rng.random() < 0.5:
        group = rng.integers(2, 6)
        beeping &= (t // period) % (group + rng.integers(1, 4)) < group
    pitch = np.full_like(
        t, rng.uniform(2700, 3500) if rng.random() < 0.3 else rng.uniform(750, 4200)
    )
    return _echoed(rng, _tone(rng, pitch, rng.integers(1, 6)) * beeping, 0.5)


def steady_noise(rng: Random, seconds: float) -> np.ndarray:
    """Hiss of any colour, at times with the hum of mains or a motor."""
    t = _times(seconds)
    frequency = np.maximum(np.fft.rfftfreq(len(t), 1 / SAMPLE_RATE), rng.uniform(5, 100))
    shape = frequency ** -rng.choice([0, 0.5, 1, rng.uniform(-0.3, 1.3)])
    if rng.random() < 0.3:
        shape /= 1 + (frequency / rng.uniform(200, 5000)) ** rng.integers(1, 5)
    wave = np.fft.irfft(np.fft.rfft(rng.standard_normal(len(t))) * shape, len(t))
    wave /= wave.std()
    if rng.random() < 0.3:
        pitch = rng.choice([50, 60, 100, 120, rng.uniform(40, 500)])
        wave += _tone(rng, np.full_like(t, pitch), rng.integers(1, 20)) * 10 ** rng.uniform(-0.5, 2)
    return _normalised(wave)


def _wavering(rng: Random, t: np.ndarray, depth: float, per_second: float) -> np.ndarray:
    knots = np.linspace(0, t[-1], 2 + int(t[-1] * per_second))
    return np.exp(depth * np.interp(t, knots, rng.standard_normal(len(knots))))


def machine(rng: Random, seconds: float) -> np.ndarray:
    """A fan, an engine or a power tool: resonant noise, at times with a whine or a hammering."""
    t = _times(seconds)
    wave = steady_noise(rng, seconds).astype(np.float64)
    if rng.random() < 0.4:
        strokes = np.cumsum(rng.uniform(8, 45) * _wavering(rng, t, 0.03, 4)) / SAMPLE_RATE
        wave *= rng.uniform(0.1, 1) + np.exp(-rng.uniform(2, 10) * (strokes % 1))
    spectrum = np.fft.rfft(wave)
    octaves = np.log2(1 + np.arange(len(spectrum)) / (40 * seconds))
    wave = np.fft.irfft(spectrum * _wavering(rng, octaves, 0.5, rng.uniform(1, 10)), len(t))
    wave /= wave.std()
    for _ in range(rng.integers(3)):
        pitch = np.exp(rng.uniform(np.log(50), np.log(6000))) * _wavering(rng, t, 0.01, 2)
        level = 10 ** rng.uniform(-0.7, 0.7) * _wavering(rng, t, rng.uniform(0, 0.7), 8)
        harmonics = rng.integers(1, 10)
        if rng.random() < 0.3:  # A bit that screeches on and off, at no steady beat.
            level *= _wavering(rng, t, 1, rng.uniform(3, 20))
        elif pitch[0] < 350 or pitch[0] > 2000:  # A motor that labours, outside a siren's range.
            pitch *= _wavering(rng, t, rng.uniform(0, 0.25), rng.uniform(0.5, 3))
            harmonics *= 3
        wave += level * _tone(rng, pitch, harmonics)
    return _normalised(wave * _wavering(rng, t, 0.1, 2))


def calls(rng: Random, seconds: float) -> np.ndarray:
    """Irregular chirps and squeaks, or the held chords of a horn."""
    wave = np.zeros(len(_times(seconds)))
    horn = rng.random() < 0.35
    base = rng.uniform(280, 600) if horn else rng.uniform(1500, 5500)
    for _ in range(rng.integers(1, 3) if horn else rng.integers(3, 25)):
        t = _times(rng.uniform(0.2, 2) if horn else rng.uniform(0.04, 0.4))
        if horn:
            call = sum(_tone(rng, np.full_like(t, base * ratio), 16) for ratio in (1, 1.23))
        else:
            call = _tone(rng, base * _wavering(rng, t, 0.2, 15), 2) * np.hanning(len(t))
        start = rng.integers(len(wave) - len(t))
        wave[start : start + len(t)] += call * rng.uniform(0.3, 1)
    return _echoed(rng, wave, 0.6)


def melody(rng: Random, seconds: float) -> np.ndarray:
    """A voice, a fiddle or a synthesiser, which slides between notes and has vibrato."""
    t = _times(seconds)
    beats = np.cumsum(rng.choice([1, 1, 2, 4], 60)) * rng.uniform(0.1, 0.4)
    notes = np.cumsum(rng.choice([-5, -3, -2, -1, 1, 2, 3, 5], 61))[np.searchsorted(beats, t)]
    semitones = ndimage.uniform_filter1d(notes * 1.0, round(rng.uniform(0.005, 0.2) * SAMPLE_RATE))
    semitones += rng.uniform(0, 1) * np.sin(2 * np.pi * rng.uniform(4, 7) * t)
    pitch = rng.uniform(300, 1300) * 2 ** ((semitones - semitones.mean()) / 12)
    wave = _tone(rng, pitch, rng.integers(1, 10)) * _wavering(rng, t, rng.uniform(0, 0.6), 4)
    return _echoed(rng, wave, 1.5)


def held_tone(rng: Random, seconds: float) -> np.ndarray:
    """A test tone or a dial tone: at a siren's pitch, but it never moves."""
    pitch = rng.choice([440, 1000, *rng.uniform(200, 2200, 6)])
    return _normalised(_tone(rng, np.full_like(_times(seconds), pitch), rng.choice([1, 1, 3, 7])))
