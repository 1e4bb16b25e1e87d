"""`earsight import`"""

import argparse
import logging
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from earsight_models.captioners.birrnn import Birrnn, BirrnnSettings
from earsight_models.captioners.registry import CAPTIONERS, PAPERS
from earsight_models.checkpoint import Network
from earsight_models.motion import network as motion
from earsight_models.motion.pca import with_pca
from earsight_models.scene.network import Asc
from earsight_models.sound import network as sound
from earsight_models.training import external_weights as foreign
from earsight_models.training.overrides import with_settings
from earsight_server.errors import BadSetup
from earsight_server.inference.features import STEP_SECONDS
from earsight_server.inference.proposer import AGES

from . import feature_flags as flags

log = logging.getLogger(__name__)
# Tensors that do nothing unless they are given.
OPTIONAL = ("audio_low", "audio_range", "motion_mean", "num_batches_tracked")
NEEDS = {"motion": ("c3d",), "audio": ("sed", "asc")}
SURE = 20.0  # As a logit.


def main(parser: argparse.ArgumentParser, argv: list[str]) -> None:
    add = parser.add_argument
    add("model", choices=["c3d", "sed", "asc", *CAPTIONERS])
    add("weights", type=Path, nargs="?", metavar="FILE", help="a torch state dict")
    add("--out", type=Path, metavar="FILE", help="the checkpoint")
    add("--list-keys", action="store_true", help="only print our keys and their shapes")
    add("--keys", type=Path, metavar="FILE", help="JSON that maps its key names to ours")
    add("--settings", type=Path, metavar="FILE", help="JSON, where it differs from the paper")
    add("--labels", type=Path, metavar="FILE", help="for sed and asc, in order")
    add("--vocabulary", type=Path, metavar="FILE", help="for a captioner, in order")
    for role in foreign.USUAL_NAMES:
        add(f"--{role}-word", metavar="WORD", help="if it has an unusual name")
    flags.add_flags(parser)
    args = parser.parse_intermixed_args(argv)
    if not args.list_keys and not (args.weights and args.out):
        parser.error("give a FILE and --out, or --list-keys")

    network = _empty(args)
    module = network.layers if isinstance(network, motion.C3d) else network
    if args.list_keys:
        for name, value in module.state_dict().items():
            print(name, tuple(value.shape), *["optional"] * name.endswith(OPTIONAL))
        return
    weights = foreign.read_weights(args.weights)
    if args.keys:
        weights = foreign.renamed(weights, args.keys)
    if isinstance(network, motion.C3d):  # Its classifier is of no use.
        weights = {name: value for name, value in weights.items() if not name.startswith("fc8.")}
    elif isinstance(network, Birrnn):
        _complete_encoders(network, weights)
    if faults := foreign.fill(module, weights, OPTIONAL):
        raise BadSetup("\n  ".join([f"{args.weights} does not fit {args.model}:", *faults]))
    if isinstance(network, motion.C3d) and args.pca:
        network = with_pca(network, args.pca)
    # A C3D stays in fp16, since a proposer knows its features by that file's fingerprint.
    network.save(args.out, half=args.model == "c3d" and not args.pca)


def _given(args: argparse.Namespace, name: str) -> Path:
    if not getattr(args, name):
        raise BadSetup(f"this {args.model} needs the --{name} that it was trained with")
    return getattr(args, name)


def _empty(args: argparse.Namespace) -> Network[Any]:
    if args.model == "c3d":
        return motion.C3d(with_settings(motion.PAPER, args.settings))
    if args.model in ("sed", "asc"):
        labels = foreign.read_names(_given(args, "labels"))
        kind = sound.Sed if args.model == "sed" else Asc
        return kind(replace(with_settings(sound.PAPER, args.settings), labels=labels))
    settings: Any = with_settings(PAPERS[args.model], args.settings)
    for name in (name for role in settings.roles for name in NEEDS.get(role, ())):
        _given(args, name)
    special = {role: getattr(args, f"{role}_word") for role in foreign.USUAL_NAMES}
    vocabulary = foreign.vocabulary_of(foreign.read_names(_given(args, "vocabulary")), special)
    kinds, networks = flags.chosen(args, flags.PRESETS[args.model], settings.roles)
    log.info("It will be fed %s", kinds)
    settings = replace(settings, features=kinds, vocabulary=vocabulary)
    if isinstance(settings, BirrnnSettings):
        if not settings.proposer.anchors or kinds.step != STEP_SECONDS:
            raise BadSetup(
                f"a Bi-RRNN takes {1 / STEP_SECONDS:g} steps a second, and needs its anchors in "
                'seconds: give --settings with {"proposer": {"anchors": [...]}}'
            )
        own = replace(settings.proposer, motion_units=kinds.units("motion"))
        settings = replace(settings, proposer=own)
    network = CAPTIONERS[args.model](settings)
    network.attached = networks
    return network


def _complete_encoders(network: Birrnn, weights: dict[str, Tensor]) -> None:
    """A published encoder has no PCA of its own, and does not say when an event has just begun."""
    anchors = len(network.settings.proposer.anchors)
    for direction, encoder in network.encoders().items():
        own = f"proposer.{direction}."
        if (shape := encoder.motion_axes.shape)[0] == shape[1]:
            weights.setdefault(own + "motion_axes", torch.eye(*shape))
        weight, bias = (weights.get(f"{own}score.{part}") for part in ("weight", "bias"))
        if weight is not None and bias is not None and weight.shape[:1] == bias.shape == (anchors,):
            always_old = torch.tensor([0.0] * AGES + [SURE])
            weights[own + "score.weight"] = nn.functional.pad(weight, (0, 0, AGES + 1, 0))
            weights[own + "score.bias"] = torch.cat([always_old, bias])
