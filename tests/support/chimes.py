"""Chimes that resemble one another, and recordings of any sounds as a room would give them."""

from typing import NamedTuple

import numpy as np
from scipy.signal import fftconvolve

from earsight import AudioFormat
from tests.support.media import RATE, pcm_packets
from tests.support.running import sounds as sound_events

SLOT, ONSET, LONGEST = 6, 1.0, 3.0  # In seconds. A slot holds one sound.
TIMBRES = [(1, 2.76, 5.4), (1, 2, 3, 4), (1, 3, 5), (1, 4), (1, 2.4, 3, 4.5)]


class Chime(NamedTuple):
    hertz: float
    notes: tuple[int, ...]  # In semitones from that pitch.
    gap: float
    decay: float
    timbre: tuple[float, ...]

    @property
    def samples(self):
        t = np.arange(round(1.4 * RATE)) / RATE
        wave = np.zeros(round(self.gap * (len(self.notes) - 1) * RATE) + len(t) + 1)
        for number, note in enumerate(self.notes):
            pitch = self.hertz * 2 ** (note / 12)
            ratios = [n for n in self.timbre if n * pitch < 0.45 * RATE]
            ring = sum(np.sin(2 * np.pi * pitch * n * t) / n**1.5 for n in ratios)
            fading = np.exp(-self.decay * t) * np.minimum(1, 5 * t[::-1])
            wave[round(number * self.gap * RATE) :][: len(t)] += ring * fading
        return wave


def ding_dong(rng):
    timbre = TIMBRES[rng.integers(len(TIMBRES))]
    notes = (0, -rng.integers(3, 6))
    return Chime(rng.uniform(500, 1100), notes, rng.uniform(0.3, 0.6), rng.uniform(2, 4), timbre)


def similar(bell, rng):
    """One of each kind of near miss. The last three share a note with the bell."""

    def moved(chime):
        semitones = rng.choice([-1, 1]) * rng.uniform(1, 6)
        return chime._replace(hertz=bell.hertz * 2 ** (semitones / 12))

    return {
        "another pitch": moved(bell),
        "another bell": moved(ding_dong(rng)),
        "a ping": moved(ding_dong(rng)._replace(notes=(0,), decay=rng.uniform(3, 8))),
        "three notes": moved(ding_dong(rng)._replace(notes=(0, 4, 7), gap=0.25)),
        "another second note": bell._replace(notes=(0, rng.choice([-9, -7, 2, 4, 7]))),
        "its first note": bell._replace(notes=(0,)),
        "its notes reversed": bell._replace(notes=bell.notes[::-1]),
    }


def over(samples, other):
    """With another sound throughout, whose peak is 6 dB lower."""
    return (
        samples + np.resize(other, len(samples)) * np.abs(samples).max() / np.abs(other).max() / 2
    )


def take(samples, rng):
    """From a new place in a new room: its peak is from -32 to -10 dBFS."""
    t = np.arange(round(0.4 * RATE)) / RATE
    echoes = rng.standard_normal(len(t)) * 1000 ** (-t / rng.uniform(0.2, 0.6))
    echoes *= rng.uniform(0.2, 1) / np.linalg.norm(echoes)
    echoes[0] = 1
    heard = fftconvolve(samples[: round(LONGEST * RATE)], echoes)
    return heard * 10 ** rng.uniform(-1.6, -0.5) / np.abs(heard).max()


def recording(sounds, rng):
    """A take of each, over noise whose colour and level change every minute."""
    slots = np.zeros((len(sounds), SLOT * RATE))
    for number, (slot, sound) in enumerate(zip(slots, sounds, strict=True)):
        if number % 10 == 0:
            slope = np.maximum(np.fft.rfftfreq(len(slot), 1 / RATE), 50) ** -rng.uniform(0, 1)
            level = 10 ** rng.uniform(-3.3, -2.5)
        noise = np.fft.irfft(np.fft.rfft(rng.standard_normal(len(slot))) * slope)
        slot += level * noise / noise.std()
        heard = take(sound, rng)
        slot[round((ONSET + rng.uniform(0, 0.25)) * RATE) :][: len(heard)] += heard
    return slots.ravel().astype(np.float32)


def told(client, sounds, labels, rng):
    """For a new take of each sound, which of these labels the server tells in it."""
    packets, found = pcm_packets(recording(sounds, rng)), [set() for _ in sounds]
    for event in sound_events(client.stream(packets, live=False, audio=AudioFormat("pcm", RATE))):
        if event.label in labels:
            found[min(int((event.end - ONSET) // SLOT), len(found) - 1)].add(event.label)
    return found


class Script(NamedTuple):
    """What a recording holds: each slot's name and sound."""

    names: list[str]
    sounds: list[np.ndarray]

    @classmethod
    def shuffled(cls, pairs, rng):
        return cls(*map(list, zip(*(pairs[n] for n in rng.permutation(len(pairs))), strict=True)))

    def at(self, place):
        """The name of what a person would hear in the clip at this sample, or "none"."""
        slot, within = divmod(place / RATE, SLOT)
        seconds = min(len(self.sounds[int(slot)]) / RATE, LONGEST)
        return self.names[int(slot)] if ONSET - 0.75 <= within <= ONSET + seconds + 0.5 else "none"

    def answer(self, lesson, wanted):
        """Answers every question rightly, and names only the wanted sounds."""
        while asked := lesson.questions():
            heard = {clip.name: self.at(clip.place) for clip in asked}
            lesson.answer_file.record({c: n if n in wanted else "none" for c, n in heard.items()})
