"""Recordings of a home with two sounds of its own, and others that do not matter."""

import wave

import numpy as np

from earsight_models.sound import synthesis
from tests.support.media import RATE, pcm

SLOT = 5  # Seconds: each holds one sound, which begins 2 s in.


def _struck(hertz, seconds, decay):
    t = np.arange(round(seconds * RATE)) / RATE
    partials = sum(np.sin(2 * np.pi * hertz * n * t) / n**2 for n in (1, 2.76, 5.4))
    return partials * np.exp(-decay * t)


def _sound(name, rng):
    t = np.arange(RATE) / RATE
    if name == "Doorbell":
        return np.concatenate([_struck(660, 0.5, 3), 0.7 * _struck(523, 1, 3)])
    if name == "Kettle":
        return np.sin(2 * np.pi * 1900 * t + 12 * np.sin(2 * np.pi * 9 * t)) * np.hanning(RATE)
    if name == "thud":
        return _struck(rng.uniform(70, 140), 1, 12)
    return synthesis.machine(rng, 1) * np.hanning(RATE)


def recording(names, seed):
    rng = np.random.default_rng(seed)
    samples = 0.02 * synthesis.steady_noise(rng, SLOT * len(names))
    for slot, name in enumerate(names):
        sound = _sound(name, rng) * rng.uniform(0.1, 0.4)
        samples[round((slot * SLOT + rng.uniform(2, 2.2)) * RATE) :][: len(sound)] += sound
    return samples


def write(path, samples):
    path.parent.mkdir(parents=True, exist_ok=True)
    with wave.open(str(path), "w") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        file.writeframes(pcm(samples))
    return path


DAY = ["Doorbell", "thud", "Kettle", "whir", "Kettle", "Doorbell", "thud"]


def home(folder):
    for day in range(4):
        write(folder / f"={day} é.wav", recording(DAY, day))
    return folder


def truth(seconds):
    """What a person would answer for the clip at this time in any of the home's recordings."""
    name = DAY[int(seconds) // SLOT]
    return name if name.istitle() and 2 <= int(seconds) % SLOT <= 3 else "none"
