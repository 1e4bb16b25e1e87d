"""Synthetic sounds that must raise nothing, most of them because they resemble a danger."""

import numpy as np
from scipy import ndimage, signal

from earsight_server.media.audio import SAMPLE_RATE

from .waves import Random, add_at, log_uniform, normalised, resonant, struck, times, tone, wavering


def steady_noise(rng: Random, seconds: float) -> np.ndarray:
    """Hiss of any colour, at times with the hum of mains or a motor."""
    t = times(seconds)
    frequency = np.maximum(np.fft.rfftfreq(len(t), 1 / SAMPLE_RATE), rng.uniform(5, 100))
    shape = frequency ** -rng.choice([0, 0.5, 1, rng.uniform(-0.3, 1.3)])
    if rng.random() < 0.3:
        shape /= 1 + (frequency / rng.uniform(200, 5000)) ** rng.integers(1, 5)
    wave = np.fft.irfft(np.fft.rfft(rng.standard_normal(len(t))) * shape, len(t))
    wave /= wave.std()
    if rng.random() < 0.3:
        pitch = rng.choice([50, 60, 100, 120, rng.uniform(40, 500)])
        wave += tone(rng, np.full_like(t, pitch), rng.integers(1, 20)) * 10 ** rng.uniform(-0.5, 2)
    return normalised(wave)


def machine(rng: Random, seconds: float) -> np.ndarray:
    """A fan, an engine or a power tool: resonant noise, at times with a whine or a hammering."""
    t = times(seconds)
    wave = steady_noise(rng, seconds).astype(np.float64)
    if rng.random() < 0.4:
        strokes = np.cumsum(rng.uniform(8, 45) * wavering(rng, t, 0.03, 4)) / SAMPLE_RATE
        wave *= rng.uniform(0.1, 1) + np.exp(-rng.uniform(2, 10) * (strokes % 1))
    wave = resonant(rng, wave, 0.5)
    wave /= wave.std()
    for _ in range(rng.integers(3)):
        pitch = np.exp(rng.uniform(np.log(50), np.log(6000))) * wavering(rng, t, 0.01, 2)
        level = 10 ** rng.uniform(-0.7, 0.7) * wavering(rng, t, rng.uniform(0, 0.7), 8)
        harmonics = rng.integers(1, 10)
        if rng.random() < 0.3:  # A bit that screeches on and off, at no steady beat.
            level *= wavering(rng, t, 1, rng.uniform(3, 20))
        elif pitch[0] < 350 or pitch[0] > 2000:  # A motor that labours, outside a siren's range.
            pitch *= wavering(rng, t, rng.uniform(0, 0.25), rng.uniform(0.5, 3))
            harmonics *= 3
        wave += level * tone(rng, pitch, harmonics)
    return normalised(wave * wavering(rng, t, 0.1, 2))


def traffic(rng: Random, seconds: float) -> np.ndarray:
    """A street's rumble, with tyres that pass and at times an engine that changes its speed."""
    t = times(seconds)
    wave = np.zeros(len(t))
    for corner, depth in ((rng.uniform(40, 300), 0.2), (rng.uniform(600, 2500), 0.6)):
        low_pass = signal.butter(rng.integers(1, 3), corner, fs=SAMPLE_RATE)
        noise = signal.lfilter(*low_pass, rng.standard_normal(len(t)))
        wave += (
            noise / noise.std() * wavering(rng, t, depth, 1) * log_uniform(rng, 20, 200) / corner
        )
    if rng.random() < 0.5:
        pitch = rng.uniform(25, 130) * wavering(rng, t, rng.uniform(0, 0.3), 0.6)
        wave += tone(rng, pitch, rng.integers(4, 50)) * wave.std() * log_uniform(rng, 0.3, 4)
    return normalised(resonant(rng, wave, 0.25))


def motor(rng: Random, seconds: float) -> np.ndarray:
    """A drill, a saw or a vacuum cleaner, which spins up, sags under load and runs down."""
    t = times(seconds)
    on = (t > rng.uniform(-2, 2)) & (t < rng.uniform(2.5, 8))
    lag = np.exp(-1 / (log_uniform(rng, 0.04, 0.6) * SAMPLE_RATE))
    speed = signal.lfilter([1 - lag], [1, -lag], on * 1.0, zi=[on[0] * lag])[0]
    speed *= wavering(rng, t, rng.uniform(0, 0.05), 3) * wavering(rng, t, 0.004, 40)
    shaft = 20 + log_uniform(rng, 70, 600) * speed
    wave = tone(rng, shaft, 60) * wavering(rng, t, 0.3, 30)
    for ratio in rng.uniform(2, 7000 / shaft.max(), rng.integers(2, 6)):  # Gears and blades.
        wave += tone(rng, shaft * ratio, 3) * log_uniform(rng, 0.1, 1) * wavering(rng, t, 0.5, 20)
    wave += rng.standard_normal(len(t)) * wave.std() * log_uniform(rng, 0.2, 2)
    return normalised(resonant(rng, wave * speed, 0.8))


def screech(rng: Random, seconds: float) -> np.ndarray:
    """A drill's bit, a saw's blade or a brake. It has an alarm's pitch, but is rough and uneven."""
    t = times(seconds)
    pitch = log_uniform(rng, 1800, 5000) * wavering(rng, t, log_uniform(rng, 0.001, 0.03), 5)
    wave = np.zeros(len(t))
    for number, ratio in enumerate([1, *rng.uniform(0.3, 2, rng.integers(4))]):
        own = tone(rng, pitch * ratio * wavering(rng, t, rng.uniform(0, 0.02), 400), 3)
        wave += own * wavering(rng, t, rng.uniform(0.2, 0.8), 60) * 0.5**number
    wave *= wavering(rng, t, rng.uniform(0.2, 1.2), log_uniform(rng, 1, 12))
    body = (machine, motor, clanks)[rng.integers(3)](rng, seconds)
    return normalised(wave / wave.std() + body / body.std() * log_uniform(rng, 0.2, 2))


def chirps(rng: Random, seconds: float) -> np.ndarray:
    """Irregular chirps and squeaks, or a cricket's regular ones."""
    t = times(seconds)
    if rng.random() < 0.25:
        pulses = np.sin(np.pi * rng.uniform(15, 60) * t) ** 4
        chirping = (t * rng.uniform(1, 4)) % 1 < rng.uniform(0.2, 1.1)
        pitch = rng.uniform(2800, 6000) * wavering(rng, t, 0.015, 100)
        return normalised(tone(rng, pitch, 1) * pulses * chirping)
    wave, base = np.zeros(len(t)), rng.uniform(1500, 5500)
    for _ in range(rng.integers(3, 25)):
        own = times(rng.uniform(0.04, 0.4))
        call = tone(rng, base * wavering(rng, own, 0.2, 15), 2) * np.hanning(len(own))
        add_at(wave, rng.uniform(0, seconds), call * rng.uniform(0.3, 1))
    return normalised(wave)


def clicks(rng: Random, seconds: float) -> np.ndarray:
    """An empty room's few creaks and ticks, which are no fire and no clock."""
    wave = np.zeros(len(times(seconds)))
    for start in np.arange(0, seconds, rng.uniform(2.2, 4)):
        t = times(log_uniform(rng, 0.004, 0.12))
        add_at(wave, start, rng.standard_normal(len(t)) * np.exp(-rng.uniform(0, 6) * t / t[-1]))
    return normalised(resonant(rng, wave, rng.uniform(0, 0.8)))


def clanks(rng: Random, seconds: float) -> np.ndarray:
    """Metal that is hammered, slowly or as fast as a road breaker does it. It is no glass."""
    t = times(seconds)
    pitches = np.exp(rng.uniform(np.log(200), np.log(7500), 14))
    decays = log_uniform(rng, 8, 80) * rng.uniform(0.5, 2, 14)
    ring = struck(times(0.4), pitches, rng.random(14) ** 2, decays)
    ring += rng.standard_normal(len(ring)) * np.exp(-80 * times(0.4)) * rng.uniform(0, 2)
    blows = np.diff(np.floor(log_uniform(rng, 1.5, 35) * t), prepend=-1)
    return normalised(signal.fftconvolve(blows * wavering(rng, t, 0.3, 30), ring)[: len(t)])


def melody(rng: Random, seconds: float) -> np.ndarray:
    """A voice, a fiddle or a synthesiser, which slides between notes and has vibrato."""
    t = times(seconds)
    beats = np.cumsum(rng.choice([1, 1, 2, 4], 60)) * rng.uniform(0.1, 0.4)
    notes = np.cumsum(rng.choice([-5, -3, -2, -1, 1, 2, 3, 5], 61))[np.searchsorted(beats, t)]
    semitones = ndimage.uniform_filter1d(notes * 1.0, round(rng.uniform(0.005, 0.2) * SAMPLE_RATE))
    semitones += rng.uniform(0, 1) * np.sin(2 * np.pi * rng.uniform(4, 7) * t)
    pitch = rng.uniform(300, 1300) * 2 ** ((semitones - semitones.mean()) / 12)
    wave = tone(rng, pitch, rng.integers(1, 10)) * wavering(rng, t, rng.uniform(0, 0.6), 4)
    return normalised(wave)


def chords(rng: Random, seconds: float) -> np.ndarray:
    """Brass, reeds or an organ. They have a horn's timbre, but go from note to note."""
    wave, start = np.zeros(len(times(seconds))), 0.0
    beat, key, harmonics = rng.uniform(0.12, 0.4), rng.integers(-20, 0), rng.integers(4, 20)
    attack, decay, vibrato = log_uniform(rng, 0.02, 0.15), rng.uniform(0, 3), rng.uniform(0, 0.015)
    voices = rng.permutation([0, -12, 7, 4, 12])[: rng.integers(1, 5)]
    while start < seconds:
        t = times(beat * rng.choice([1, 1, 2, 3]))
        root = key + rng.choice([0, 2, 4, 5, 7, 9, 11, 12])
        bend = 1 + vibrato * np.sin(2 * np.pi * 5.5 * t)
        note = sum(tone(rng, 440 * 2 ** ((root + each) / 12) * bend, harmonics) for each in voices)
        add_at(wave, start, note * np.minimum(t / attack, 1) * np.exp(-decay * t))
        start += t[-1]
    return normalised(wave)


def held_tone(rng: Random, seconds: float) -> np.ndarray:
    """A test tone or a dial tone: at a siren's pitch, but it never moves."""
    pitch = rng.choice([440, 1000, *rng.uniform(200, 2200, 6)])
    return normalised(tone(rng, np.full_like(times(seconds), pitch), rng.choice([1, 1, 3, 7])))
