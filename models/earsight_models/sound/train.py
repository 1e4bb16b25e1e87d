"""Trains the SED network, and scores it on ESC-10's folds."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import chain

import numpy as np
import torch
from torch import Tensor, nn

from earsight_models.training.loop import Schedule, fit, has_bf16
from earsight_server.media.audio import Windows

from .labels import DANGERS, TELLING
from .mixing import Mixer
from .network import HOUSEHOLD, PAPER, Sed, SedSettings
from .recordings import ESC10_LABELS, Recording, synthesise
from .sources import Sources

log = logging.getLogger(__name__)

PRESETS = {
    "default": (HOUSEHOLD, Schedule(steps=14_000, batch=32, learning_rate=4e-3)),
    "paper": (PAPER, Schedule(steps=1100, batch=200, learning_rate=1e-5)),
}
POSITIVE_WEIGHT, DANGER_WEIGHT = 1.5, 2.5
MISTAKEN = 0.3  # A harmless sound that gets this score for a danger is heard again.


def train(recordings: Sequence[Recording], settings: SedSettings, plan: Schedule, seed: int) -> Sed:
    """It learns those of the labels that have recordings, or are synthesised."""
    torch.manual_seed(seed)
    rng = np.random.default_rng(seed)
    sources = Sources(chain(recordings, synthesise(rng)), settings, rng)
    telling = {name: each for name, each in TELLING.items() if name in sources.labels}
    network = Sed(replace(settings, labels=(*telling,), telling=(*telling.values(),)))
    fit(network, partial(_losses, network, Mixer(sources, network.settings, rng)), plan)
    return network


def _losses(network: Sed, mixer: Mixer, size: int) -> dict[str, Tensor]:
    power, targets, weights = mixer.batch(size)
    with torch.autocast("cpu", torch.bfloat16, enabled=has_bf16()):
        logits = network.logits(power).float()
    is_danger = torch.tensor([name in DANGERS for name in network.settings.labels])
    false = (logits.detach().sigmoid() * weights * (1 - targets))[:, is_danger].amax((1, 2))
    mixer.repeat((false > MISTAKEN) & (targets[:, is_danger].amax((1, 2)) == 0))
    each = nn.functional.binary_cross_entropy_with_logits(
        logits, targets, weights, pos_weight=torch.tensor(POSITIVE_WEIGHT), reduction="none"
    ).mean((0, 2))
    return {"dangers": DANGER_WEIGHT * each[is_danger].sum(), "others": each[~is_danger].sum()}


@torch.no_grad()
def accuracy(network: Sed, clips: Sequence[Recording]) -> float:
    """The share of clips whose own class has the highest mean score of ESC-10's ten."""
    settings = network.settings
    # A class that it had no recording of has no score, and so its clips count as wrong.
    names = [name for name in ESC10_LABELS.values() if name in settings.labels]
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
