"""Long recordings in which what sounds, and when, is known."""

import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from earsight_models.sound import synthesis
from earsight_models.sound.recordings import Recording
from earsight_server.media.audio import SAMPLE_RATE, read_audio

BACKGROUND, SNR_DB = 0.01, 10  # An RMS of -40 dBFS.
SLOT_SECONDS, CLIPS_PER_MIX = 12, 20
FRAME, ACTIVE_DB = SAMPLE_RATE // 50, -20  # A clip sounds while within this of its loudest frame.
ROOM_SNR_DB, QUIET_MINUTES = 20, 40


class Span(NamedTuple):
    start: float
    end: float
    label: str


def at_level(rms: float, samples: np.ndarray) -> np.ndarray:
    return samples * (rms / samples.std())


def _sounding(samples: np.ndarray) -> tuple[float, float, float]:
    """When a clip begins and ends to sound, and its RMS between."""
    power = samples[: len(samples) // FRAME * FRAME].reshape(-1, FRAME).var(1)
    [active] = np.nonzero(power > power.max() * 10 ** (ACTIVE_DB / 10))
    first, end = active[0], active[-1] + 1
    return first * FRAME / SAMPLE_RATE, end * FRAME / SAMPLE_RATE, np.sqrt(power[first:end].mean())


def mixes(
    clips: Sequence[Recording], rng: np.random.Generator
) -> Iterator[tuple[np.ndarray, list[Span]]]:
    """Clips in a random order over steady noise, whose colour and hum differ from mix to mix."""
    order = rng.permutation(len(clips))
    for first in range(0, len(clips), CLIPS_PER_MIX):
        chosen = [clips[i] for i in order[first : first + CLIPS_PER_MIX]]
        mix = at_level(BACKGROUND, synthesis.steady_noise(rng, SLOT_SECONDS * len(chosen)))
        spans = []
        for slot, clip in enumerate(chosen):
            onset, offset, loudness = _sounding(clip.samples)
            gain = BACKGROUND * 10 ** (SNR_DB / 20) / loudness
            start = slot * SLOT_SECONDS + rng.uniform(3, 4)
            mix[round(start * SAMPLE_RATE) :][: len(clip.samples)] += gain * clip.samples
            spans.append(Span(start + onset, start + offset, clip.label))
        yield mix, spans


def in_a_room(samples: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, float]:
    """A clip that begins in steady noise, and the time of its onset."""
    onset, _, loudness = _sounding(samples)
    start = rng.uniform(3, 4)
    noise = synthesis.steady_noise(rng, start + len(samples) / SAMPLE_RATE + 1)
    mix = at_level(loudness / 10 ** (ROOM_SNR_DB / 20), noise)
    mix[round(start * SAMPLE_RATE) :][: len(samples)] += samples
    return mix, start + onset


def quiet_hours(folder: Path, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Minute by minute: room noise, and then `speech/` and `music/` over such noise."""
    length = 60 * SAMPLE_RATE
    for kind in ("", "speech", "music"):
        paths = sorted(folder.glob(f"{kind}/[!.]*")) if kind else []
        waves = (at_level(0.05, read_audio(path, 180)) for path in itertools.cycle(paths))
        rest = np.zeros(0 if kind else QUIET_MINUTES * length, np.float32)
        for _ in range(QUIET_MINUTES):
            while len(rest) < length:
                rest = np.concatenate([rest, next(waves)])
            level = 10 ** (rng.uniform(-60, -35) / 20)
            yield rest[:length] + at_level(level, synthesis.steady_noise(rng, 60))
            rest = rest[length:]
