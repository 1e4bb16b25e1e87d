"""Trains the SED network, and scores it on ESC-10's folds."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn

from earsight_models.training.loop import Schedule, fit
from earsight_server.media.audio import Windows

from .mixing import Mixer
from .network import PAPER, Sed, SedSettings
from .recordings import ESC10_LABELS, LABELS, Recording, synthesise

log = logging.getLogger(__name__)

PRESETS = {
    "default": (SedSettings(), Schedule(steps=3000, batch=32, learning_rate=5e-3)),
    "paper": (PAPER, Schedule(steps=1100, batch=200, learning_rate=1e-5)),
}
POSITIVE_WEIGHT = 2.0
THRESHOLDS = (("Siren", 0.5),)  # Melodies are so like sirens that it is never very sure of one.


def train(recordings: Sequence[Recording], settings: SedSettings, plan: Schedule, seed: int) -> Sed:
    torch.manual_seed(seed)
    rng = np.random.default_rng(seed)
    network = Sed(replace(settings, labels=LABELS, thresholds=THRESHOLDS))
    mixer = Mixer([*recordings, *synthesise(rng)], network.settings, rng)

    def losses(size: int) -> dict[str, Tensor]:
        power, targets, weights = mixer.batch(size)
        loss = nn.functional.binary_cross_entropy_with_logits(
            network.logits(power), targets, weights, pos_weight=torch.tensor(POSITIVE_WEIGHT)
        )
        return {"tags": loss * len(LABELS)}

    fit(network, losses, plan)
    return network


@torch.no_grad()
def accuracy(network: Sed, clips: Sequence[Recording]) -> float:
    """The share of clips whose own class has the highest mean score of ESC-10's ten."""
    settings = network.settings
    names = list(ESC10_LABELS.values())
    columns = [settings.labels.index(name) for name in names]
    right = 0
    for clip in clips:
        windows = Windows(settings.samples, settings.hop * settings.frames_per_output)
        patches = np.stack([patch for _, patch in windows.add(clip.samples)])
        scores = network(torch.from_numpy(patches))[0].mean(0)[columns]
        right += names[int(scores.argmax())] == clip.label
    return right / len(clips)


def cross_validate(
    esc10: Sequence[Recording],
    others: Sequence[Recording],
    settings: SedSettings,
    plan: Schedule,
    seed: int,
) -> dict[int, float]:
    """Each fold's accuracy, from a network that was trained without that fold."""
    scores = {}
    for fold in sorted({clip.fold for clip in esc10}):
        seen = [clip for clip in esc10 if clip.fold != fold]
        network = train([*seen, *others], settings, plan, seed)
        scores[fold] = accuracy(network, [clip for clip in esc10 if clip.fold == fold])
        log.info("fold %d: accuracy %.3f", fold, scores[fold])
    return scores
