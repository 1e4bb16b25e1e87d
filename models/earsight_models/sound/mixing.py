"""Makes training patches by mixing recordings. Unrelated sounds add in power, so this mixes mel
power rather than samples, which is many times cheaper."""

from collections import deque

import numpy as np
import torch
from torch import Tensor, nn

from earsight_server.media.audio import SAMPLE_RATE

from .network import SedSettings
from .sources import Sources, level

# How often each is drawn, where that is not 1.
SHARES = {"Siren": 6.0, "Scream": 6.0, "Breaking glass": 4.0, "Horn": 5.0, "Alarm": 3.0}
SHARES |= {
    "Speech": 6.0,
    "Music": 9.0,
    "other": 5.0,
    "machine": 3.0,
    "motor": 2.0,
    "screech": 2.0,
    "Dishes": 2.5,
}
SHARES |= {"Crying baby": 2.0, "Laughter": 2.0, "Dog": 2.0, "Keys": 1.5, "Crying": 1.5, "Door": 1.5}
SHARES |= dict.fromkeys(["Shaver", "Hair dryer", "Yawn", "Breathing", "Telephone", "tone"], 0.6)
BACKGROUNDS = {"noise": 4.0, "traffic": 4.0, "machine": 1.0, "other": 0.7, "Rain": 0.3}
BACKGROUNDS |= {"Sea waves": 0.3, "Helicopter": 0.3}
# These have their power in a few bands, and so are heard from under louder noise.
TONAL = {"Siren", "Alarm", "Horn", "Beep", "tone", "melody", "chords", "chirps", "motor"}
HOLD_SECONDS = 0.5  # A label stays on for this long after its sound.
KNOWN_AFTER = {"Siren": 0.4, "Alarm": 0.22, "Music": 0.4, "Scream": 0.15}  # In seconds of sound.
USUALLY_KNOWN_AFTER = 0.08
AUDIBLE = 0.6  # Summed over bands: the square of a sound's share of each.
HARD_SHARE, HARD_KEPT = 0.12, 3000


class Mixer:
    """A patch has a main sound, at times a second one, and a background."""

    def __init__(self, sources: Sources, settings: SedSettings, rng: np.random.Generator) -> None:
        self._sources, self._settings, self._rng = sources, settings, rng
        recordings, labels = sources.recordings, settings.labels
        self._is = torch.tensor([[each.label == name for name in labels] for each in recordings])
        self._maybe = torch.tensor([[name in each.maybe for name in labels] for each in recordings])
        self._tonal = torch.tensor([each.label in TONAL for each in recordings])
        seconds = [KNOWN_AFTER.get(each.label, USUALLY_KNOWN_AFTER) for each in recordings]
        self._known_after = torch.tensor(seconds) * SAMPLE_RATE / settings.hop
        self._hard: deque[np.ndarray] = deque(maxlen=HARD_KEPT)
        self._main = np.zeros((0, 2), int)

    def repeat(self, rows: Tensor) -> None:
        """Has the main sounds of these rows of the last batch drawn more often."""
        self._hard.extend(self._main[rows.numpy()])

    def batch(self, size: int) -> tuple[Tensor, Tensor, Tensor]:
        """Power (batch, bands, frames); targets and their weights (batch, labels, outputs)."""
        shares = {name: SHARES.get(name, 1.0) for name in self._sources.labels}
        backgrounds = {name: BACKGROUNDS[name] for name in shares if name in BACKGROUNDS}
        cuts = [self._cuts(each, size) for each in (shares, shares, backgrounds)]
        for row in range(min(round(HARD_SHARE * size), len(self._hard) // 50)):
            cuts[0][row] = self._hard[self._rng.integers(len(self._hard))]
        self._main = cuts[0]

        patches = [self._sources.patches(each) for each in cuts]
        # A stream may begin or end in the midst of a sound, and a file may be cut close round one.
        stream = self._begun(size, 0.22) & self._begun(size, 0.08).flip(2)
        sounding = patches[0][1][:, None]
        close = sounding.cumsum(2) * sounding.flip(2).cumsum(2).flip(2) > 0
        stream &= close | (chance(size, 0.15) == 0)
        under = torch.where(self._tonal[cuts[0][:, 0], None, None], 10.0, 1.0)
        noise = torch.where(
            chance(size, 0.55) > 0, decibels(size, -22, -1) * under, decibels(size, -50, -20)
        )
        gains = [
            self._begun(size, 0.25),
            decibels(size, -16, 3) * chance(size, 0.3),
            noise * chance(size, 0.85),
        ]
        voices = []
        for (power, active), gain in zip(patches, gains, strict=True):
            gain = gain * stream
            voices.append((coloured(power) * gain, active * (gain[:, 0] > 0)))
        mix = voices[0][0] + voices[1][0] + voices[2][0]
        microphone = self._microphone(size)
        targets, weights = self._truth([each[:, 0] for each in cuts], voices, mix, microphone)
        loudest = level(mix).amax(1).clamp(min=1)[:, None, None]
        return mix * microphone / loudest, targets, weights

    def _truth(
        self,
        sources: list[np.ndarray],
        voices: list[tuple[Tensor, Tensor]],
        mix: Tensor,
        microphone: Tensor,
    ) -> tuple[Tensor, Tensor]:
        """A sound that is masked, or has only just begun, is neither asked for nor held against."""
        shape = (len(mix), len(self._settings.labels), self._settings.outputs)
        targets, unsure = torch.zeros(shape, dtype=torch.bool), torch.zeros(shape, dtype=torch.bool)
        heard = self._mean(mix) + 1e-4 * microphone.amax(1, keepdim=True) / microphone
        for source, (power, active) in zip(sources, voices, strict=True):
            present = self._held(active) > 0
            known = self._held(active.cumsum(1)) >= self._known_after[source, None]
            audible = (self._mean(power) / heard).square().sum(1) > AUDIBLE
            audible[:, 1:] |= audible[:, :-1].clone()
            targets |= self._is[source, :, None] & (present & known & audible)[:, None]
            lingers = present | nn.functional.pad(present, (1, -1))
            unsure |= (self._is | self._maybe)[source, :, None] & lingers[:, None]
        weights = (targets | ~unsure).float()
        weights[..., :1] *= 0.2  # The first output has heard almost nothing.
        return targets.float(), weights

    def _cuts(self, shares: dict[str, float], size: int) -> np.ndarray:
        chances = np.array([*shares.values()])
        names = self._rng.choice([*shares], size, p=chances / chances.sum())
        return np.array([self._sources.cut(name) for name in names])

    def _begun(self, size: int, probability: float) -> Tensor:
        """(batch, 1, frames): true throughout, or with this probability only from some frame on."""
        frames = self._settings.frames
        onsets = torch.randint(frames * 7 // 8, (size, 1, 1)) * chance(size, probability)
        return torch.arange(frames) >= onsets

    def _microphone(self, size: int) -> Tensor:
        """A gain for each band: any level, at times with a telephone's bandwidth or a dead band."""
        band = torch.linspace(0, 1, self._settings.bands)[None, :, None]
        narrow = (band > 0.76 + 0.2 * torch.rand(size, 1, 1)) * chance(size, 0.12)
        notch = ((band - torch.rand(size, 1, 1)).abs() < 0.04) * chance(size, 0.2)
        gain = torch.where(chance(size, 0.7) > 0, decibels(size, -18, 16), decibels(size, -50, -18))
        return gain * (1 - narrow * (1 - 1e-6)) * (1 - notch * 0.9)

    def _mean(self, power: Tensor) -> Tensor:
        return power.unflatten(-1, (self._settings.outputs, -1)).mean(-1)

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
