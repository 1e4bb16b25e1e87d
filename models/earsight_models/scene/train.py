"""Trains the ASC network, and scores it by folds."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from earsight_models.sound.mixing import chance, coloured, decibels
from earsight_models.sound.network import PAPER, Layer, MelPower, SedSettings
from earsight_models.sound.recordings import Recording
from earsight_models.training.loop import Schedule, fit
from earsight_server.errors import BadInput

from .network import NO_SCENE, Asc

log = logging.getLogger(__name__)

LAYERS = (Layer(16, (5, 3), (2, 1)), Layer(32, (3, 3), (2, 2)), Layer(48, (3, 3), (2, 2)))
PRESETS = {
    "default": (
        SedSettings(bands=40, window=512, hop=512, frames=64, layers=LAYERS, hidden=64),
        Schedule(steps=2000, batch=48, learning_rate=4e-3),
    ),
    "paper": (PAPER, Schedule(steps=200, batch=256, learning_rate=1e-3)),
}
NO_SCENE_SHARE = 4.0  # It is far more varied than any scene, and far more usual.


class Spectrum(NamedTuple):
    label: str
    fold: int
    power: Tensor  # (bands, frames), with a mean of 1 in each frame's sum.


def spectra(recordings: Iterable[Recording], settings: SedSettings) -> list[Spectrum]:
    """Far smaller than the recordings. A short one is repeated to fill a patch."""
    mel = MelPower(settings)
    found = []
    for each in recordings:
        if each.samples.any():
            samples = np.resize(each.samples, max(len(each.samples), settings.samples))
            power = mel(torch.from_numpy(samples)[None])[0]
            found.append(Spectrum(each.label, each.fold, power / power.sum(0).mean()))
    return found


def train(examples: Sequence[Spectrum], settings: SedSettings, plan: Schedule, seed: int) -> Asc:
    torch.manual_seed(seed)
    rng = np.random.default_rng(seed)
    powers = defaultdict(list)
    for example in examples:
        powers[example.label].append(example.power)
    labels = tuple(sorted(powers))
    network = Asc(replace(settings, labels=labels))
    shares = torch.tensor([NO_SCENE_SHARE if label == NO_SCENE else 1.0 for label in labels])

    def patch(label: str) -> Tensor:
        power = powers[label][rng.integers(len(powers[label]))]
        start = rng.integers(power.shape[1] - settings.frames + 1)
        return power[:, start : start + settings.frames]

    def losses(size: int) -> dict[str, Tensor]:
        truth = torch.multinomial(shares, size, replacement=True)
        power = coloured(torch.stack([patch(labels[i]) for i in truth.tolist()]))
        if NO_SCENE in labels:  # Other things are heard in every scene.
            passing = torch.stack([patch(NO_SCENE) for _ in range(size)])
            power = power + passing * decibels(size, -25, -3) * chance(size, 0.5)
        logits = network.patch_logits(power * decibels(size, -30, 10))
        return {"scenes": nn.functional.cross_entropy(logits, truth, label_smoothing=0.05)}

    fit(network, losses, plan)
    return network


def cross_validate(
    examples: Sequence[Spectrum], settings: SedSettings, plan: Schedule, seed: int
) -> dict[str, float]:
    """Each class's accuracy. A recording's answer has the highest mean score over its patches."""
    folds = sorted({example.fold for example in examples} - {0})
    if len(folds) < 2:
        raise BadInput("there are no folds: give several recordings a scene, or evaluation_setup/")
    right = defaultdict(list)
    for fold in folds:
        network = train([each for each in examples if each.fold != fold], settings, plan, seed)
        network.requires_grad_(False)
        for label, _, power in (each for each in examples if each.fold == fold):
            patches = power.unfold(1, settings.frames, settings.frames // 2).transpose(0, 1)
            scores = network.patch_logits(patches / 10).softmax(1).mean(0)
            right[label].append(network.settings.labels[scores.argmax()] == label)
        log.info("scored fold %d of %d", fold, len(folds))
    return {label: float(np.mean(each)) for label, each in sorted(right.items())}
