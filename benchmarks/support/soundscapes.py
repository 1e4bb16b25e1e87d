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
MACHINES = ("air_conditioner", "engine_idling", "drilling", "jackhammer")


class Span(NamedTuple):
    start: float
    end: float
    label: str


def at_level(rms: float, samples: np.ndarray) -> np.ndarray:
    return samples * (rms / samples.std())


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
            frames = clip.samples[: len(clip.samples) // FRAME * FRAME].reshape(-1, FRAME)
            power = frames.var(1)
            [active] = np.nonzero(power > power.max() * 10 ** (ACTIVE_DB / 10))
            loudness = np.sqrt(power[active[0] : active[-1] + 1].mean())
            gain = BACKGROUND * 10 ** (SNR_DB / 20) / loudness
            start = slot * SLOT_SECONDS + rng.uniform(3, 4)
            mix[round(start * SAMPLE_RATE) :][: len(clip.samples)] += gain * clip.samples
            onset, offset = start + np.array([active[0], active[-1] + 1]) * FRAME / SAMPLE_RATE
            spans.append(Span(onset, offset, clip.label))
        yield mix, spans


def machines(clips: Sequence[Recording]) -> np.ndarray:
    return np.concatenate([clip.samples for clip in clips if clip.label in MACHINES])


def quiet_hour(folder: Path, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """20 minutes each of room noise, and of `speech/` and `music/` over such noise."""
    length = 60 * SAMPLE_RATE
    for kind in ("", "speech", "music"):
        paths = sorted(folder.glob(f"{kind}/[!.]*")) if kind else []
        waves = (at_level(0.05, read_audio(path, 90)) for path in itertools.cycle(paths))
        rest = np.zeros(0 if kind else 20 * length, np.float32)
        for _ in range(20):
            while len(rest) < length:
                rest = np.concatenate([rest, next(waves)])
            level = 10 ** (rng.uniform(-60, -35) / 20)
            yield rest[:length] + at_level(level, synthesis.steady_noise(rng, 60))
            rest = rest[length:]
