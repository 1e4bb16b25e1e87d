"""Makes training patches by mixing recordings. Unrelated sounds add in power, so this mixes mel
power rather than samples, which is many times cheaper."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np
import torch
from scipy import signal
from torch import Tensor, nn

from earsight_server.media.audio import SAMPLE_RATE

from .network import MelPower, SedSettings
from .recordings import ESC10_LABELS, Recording

# In twentieths.
SPEEDS = dict.fromkeys(ESC10_LABELS.values(), (16, 18, 19, 20, 21, 22, 24)) | {
    "Music": (17, 20, 25)
}
SHARES = {"Speech": 1.5, "Music": 2.2, "Siren": 1.1, "Alarm": 0.7, "calls": 0.6}
SHARES |= {"other": 2.0, "machine": 2.5, "tone": 0.4, "melody": 0.9}
HOLD_SECONDS = 0.5  # A label stays on for this long after its sound.
ACTIVE_RANGE = 10 ** (-22 / 10)  # A recording sounds while within 22 dB of its peak.
LATE = 0.5  # The share of patches whose main sound begins within them.
MASKED_BELOW = 10 ** (-8 / 10)
UNBROKEN = {"Rain", "Sea waves", "Crackling fire", "Clock tick", "Helicopter", "Chainsaw", "Music"}


class Mixer:
    def __init__(
        self, recordings: Iterable[Recording], settings: SedSettings, rng: np.random.Generator
    ) -> None:
        self._settings, self._rng = settings, rng
        self._mel = MelPower(settings)
        self._sources: dict[str, list[tuple[Tensor, np.ndarray]]] = defaultdict(list)
        for recording in recordings:
            for speed in SPEEDS.get(recording.label, (20,)):
                self._add(recording.label, signal.resample_poly(recording.samples, 20, speed))
        self._names = sorted(self._sources)
        shares = np.array([SHARES.get(name, 1.0) for name in self._names])
        self._shares = shares / shares.sum()

    def _add(self, label: str, samples: np.ndarray) -> None:
        if len(samples) < self._settings.window or not samples.any():
            return
        power = self._mel(torch.from_numpy(samples)[None].float())[0]
        loudness = power.sum(0)
        active = loudness > loudness.max() * (1e-6 if label in UNBROKEN else ACTIVE_RANGE)
        scaled = power / loudness.quantile(0.95).clamp(min=loudness.max() / 30)
        self._sources[label].append(
            (torch.cat([scaled, active[None]]), active.numpy().nonzero()[0])
        )

    def batch(self, size: int) -> tuple[Tensor, Tensor, Tensor]:
        """Power (batch, bands, frames); targets and their weights (batch, labels, outputs)."""
        settings = self._settings
        first = self._rng.choice(self._names, size, p=self._shares)
        second = self._rng.choice(self._names, size, p=self._shares)
        voices = [self._voices(names) for names in (first, second, ["noise"] * size)]
        # A sound mostly begins when the stream is well under way.
        onsets = torch.randint(settings.frames * 7 // 8, (size, 1)) * chance(size, LATE)[:, 0]
        begun = torch.arange(settings.frames) >= onsets
        voices[0] = voices[0][0] * begun[:, None], voices[0][1] * begun
        gains = [
            torch.ones(size, 1, 1),
            decibels(size, -14, 3) * chance(size, 0.4),
            decibels(size, -40, -3) * chance(size, 0.7),
        ]
        powers = [power * gain for (power, _), gain in zip(voices, gains, strict=True)]
        mix = powers[0] + powers[1] + powers[2]

        targets = torch.zeros(size, len(settings.labels), self._held(voices[0][1]).shape[1])
        weights = torch.ones_like(targets)
        for names, power, (_, active) in zip((first, second), powers, voices, strict=False):
            present = self._held(active * (power.sum(1) > 0))
            audible = self._held(power.sum(1)) > MASKED_BELOW * self._held(mix.sum(1))
            for row, name in enumerate(names):
                if name == "melody":  # It is there to be no siren, and may pass for music.
                    weights[row, settings.labels.index("Music")] = 0
                elif name in settings.labels:
                    column = settings.labels.index(name)
                    targets[row, column] = targets[row, column].maximum(present[row])
                    weights[row, column] *= audible[row] | (present[row] == 0)
        weights[..., :2] *= 0.2  # The first outputs have heard almost nothing.
        return mix * self._microphone(size), targets, weights

    def _voices(self, names: Iterable[str]) -> tuple[Tensor, Tensor]:
        """Coloured patches of the named sounds, and the frames in which each sounds."""
        patches = torch.stack([self._patch(name) for name in names])
        return coloured(patches[:, :-1]), patches[:, -1]

    def _patch(self, name: str) -> Tensor:
        rng, frames = self._rng, self._settings.frames
        source, active = self._sources[name][rng.integers(len(self._sources[name]))]
        start = int(rng.choice(active) - rng.integers(frames * 3 // 4))
        if source.shape[1] >= frames and rng.random() < 0.8:
            start = min(max(start, 0), source.shape[1] - frames)
        patch = source[:, max(start, 0) : start + frames]
        before = max(-start, 0)
        return nn.functional.pad(patch, (before, frames - before - patch.shape[1]))

    def _microphone(self, size: int) -> Tensor:
        """A gain for each band: any level, at times with a telephone's bandwidth or a dead band."""
        band = torch.linspace(0, 1, self._settings.bands)[None, :, None]
        narrow = (band > 0.74 + 0.12 * torch.rand(size, 1, 1)) * chance(size, 0.15)
        notch = ((band - torch.rand(size, 1, 1)).abs() < 0.05) * chance(size, 0.3)
        return decibels(size, -28, 14) * (1 - narrow * (1 - 1e-6)) * (1 - notch * 0.97)

    def _held(self, values: Tensor) -> Tensor:
        """(batch, frames) -> (batch, outputs): the peak of the last HOLD_SECONDS."""
        step = self._settings.frames_per_output
        hold = max(step, round(HOLD_SECONDS * SAMPLE_RATE / self._settings.hop))
        return nn.functional.pad(values, (hold - step, 0)).unfold(1, hold, step).amax(2)


def coloured(power: Tensor) -> Tensor:
    """Gives most patches a smooth, random gain over their bands."""
    knots = torch.randn(len(power), 1, 6) * 0.8 * chance(len(power), 0.8)
    return power * nn.functional.interpolate(knots, power.shape[1], mode="linear").exp().mT


def decibels(size: int, low: float, high: float) -> Tensor:
    return 10 ** (torch.empty(size, 1, 1).uniform_(low, high) / 10)


def chance(size: int, probability: float) -> Tensor:
    return (torch.rand(size, 1, 1) < probability).float()
