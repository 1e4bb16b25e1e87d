"""The spectra that training patches are cut from: each recording at several speeds, in several
places and through several codecs."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import torch
from scipy import signal
from torch import Tensor, nn

from . import acoustics
from .network import MelPower, SedSettings
from .recordings import Recording

COPIES = {"Scream": 16, "Breaking glass": 20, "Dishes": 10, "Keys": 8, "Speech": 3, "Music": 2}
USUAL_COPIES = 4
SPEEDS, CHILD_SPEEDS = range(16, 26), range(26, 38)  # In twentieths.
OUTDOORS = {
    "Siren",
    "Horn",
    "Speech",
    "Dog",
    "Bang",
    "Chainsaw",
    "machine",
    "motor",
    "melody",
    "chords",
}
UNBROKEN = {"Rain", "Sea waves", "Crackling fire", "Clock tick", "Helicopter", "Chainsaw", "Music"}
UNBROKEN |= {"Siren", "Shaver", "Hair dryer"}
ACTIVE_RANGE = 10 ** (-22 / 10)  # A recording sounds while within 22 dB of its peak.
RUMBLE = 16  # The lowest of so many parts of the bands is left out of a sound's level.


def level(power: Tensor) -> Tensor:
    """(..., bands, frames) -> (..., frames)"""
    rumble = power.shape[-2] // RUMBLE
    return power[..., rumble:, :].sum(-2) + 0.03 * power[..., :rumble, :].sum(-2)


class Sources:
    """A cut is a row of (source, first frame). All the frames lie in one tensor, with a patch of
    silence between sources, so that a batch is one look-up."""

    def __init__(
        self, recordings: Iterable[Recording], settings: SedSettings, rng: np.random.Generator
    ) -> None:
        self._rng, self._frames, self._mel = rng, settings.frames, MelPower(settings)
        self._window, self._hop = settings.window, settings.hop
        self.recordings: list[Recording] = []  # For each source.
        self._by_label: dict[str, list[int]] = defaultdict(list)
        self._spans: list[tuple[int, int, np.ndarray]] = []  # Start, length and active frames.
        gap = torch.zeros(settings.frames, settings.bands + 1, dtype=torch.bfloat16)
        parts, start = [gap], len(gap)
        for recording in recordings:
            for frames in self._copies(recording):
                # A long one has more to teach.
                draws = math.ceil(math.sqrt(len(frames) / (2 * settings.frames)))
                self._by_label[recording.label] += [len(self.recordings)] * draws
                self.recordings.append(replace(recording, samples=np.zeros(0)))
                self._spans.append((start, len(frames), frames[:, -1].nonzero()[:, 0].numpy()))
                parts += [frames, gap]
                start += len(frames) + len(gap)
        self._all = torch.cat(parts)

    @property
    def labels(self) -> list[str]:
        return sorted(self._by_label)

    def cut(self, label: str) -> tuple[int, int]:
        rng, frames = self._rng, self._frames
        source = self._by_label[label][rng.integers(len(self._by_label[label]))]
        start, length, active = self._spans[source]
        anchor = active[0 if rng.random() < 0.3 else rng.integers(len(active))]
        first = anchor - rng.integers(frames * 7 // 8)
        if length >= frames and anchor != active[0]:
            first = min(max(first, 0), length - frames)
        elif length < frames // 2:  # The tail of a crash is not known without its beginning.
            first = min(first, 0)
        return source, start + first

    def patches(self, cuts: np.ndarray) -> tuple[Tensor, Tensor]:
        """Power (batch, bands, frames), and the frames in which each sounds."""
        patches = self._all[torch.from_numpy(cuts[:, 1:]) + torch.arange(self._frames)].float().mT
        return patches[:, :-1], patches[:, -1]

    def _copies(self, recording: Recording) -> Iterator[Tensor]:
        """Each is (frames, bands + 1): its power at a level of 1, and whether it sounds."""
        rng, label, window, hop = self._rng, recording.label, self._window, self._hop
        if len(recording.samples) < 2 * window or not recording.samples.any():
            return
        longest = acoustics.STREET_SECONDS if label in OUTDOORS else acoustics.ROOM_SECONDS
        for copy in range(1 if recording.synthetic else COPIES.get(label, USUAL_COPIES)):
            dry = samples = recording.samples
            if copy:
                speeds = CHILD_SPEEDS if (label, copy) == ("Speech", 2) else SPEEDS
                dry = samples = signal.resample_poly(dry, 20, rng.choice(speeds))
            if copy or recording.synthetic:
                if rng.random() < (0.8 if recording.synthetic else 0.5):
                    samples = acoustics.from_afar(rng, samples, longest)
                samples = acoustics.transmitted(rng, samples)
            power = self._mel(torch.from_numpy(samples)[None].float())[0]
            own = torch.from_numpy(np.diff(dry, prepend=0)).unfold(0, window, hop).square().sum(1)
            active = own > own.max() * (1e-4 if label in UNBROKEN else ACTIVE_RANGE)
            active = nn.functional.pad(active, (0, power.shape[1] - len(active)))
            power /= level(power)[active].quantile(0.9)
            yield torch.cat([power, active[None]]).T.bfloat16()
