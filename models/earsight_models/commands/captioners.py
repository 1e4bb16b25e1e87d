"""The small captioners' parts of `earsight train` and `earsight eval`."""

import argparse
import json
import logging
from dataclasses import replace
from pathlib import Path
from typing import Any, get_args

import torch

from earsight_models.captioners import train_clips, train_dense
from earsight_models.captioners.birrnn import BirrnnSettings
from earsight_models.captioners.evaluate import evaluate
from earsight_models.captioners.network import Captioner
from earsight_models.captioners.registry import CAPTIONERS, PAPERS
from earsight_models.captioners.run import Run
from earsight_models.captioners.scn import Scaling
from earsight_models.checkpoint import write_whole
from earsight_models.data.features.store import Store
from earsight_models.proposer.memory import Cell
from earsight_models.proposer.network import Proposer
from earsight_models.training.overrides import with_settings
from earsight_models.training.resuming import Progress
from earsight_server.errors import BadSetup

from .flags import add_run_flags

log = logging.getLogger(__name__)
ABOUT = {
    "adl": "the ADL captioner",
    "birrnn": "the Bi-RRNN proposer and captioner",
    "scn": "the SCN captioner",
}
RECIPES = {
    "adl": train_clips.ADL_RECIPES,
    "birrnn": train_dense.RECIPES,
    "scn": train_clips.SCN_RECIPES,
}


def _parser(models: Any, kind: str) -> argparse.ArgumentParser:
    parser = models.add_parser(kind, help=ABOUT[kind])
    about = "filled by `earsight features`"
    parser.add_argument("--features", type=Path, required=True, metavar="DIR", help=about)
    parser.add_argument("--device", choices=["auto", "cpu", "cuda"], default="auto")
    return parser


def add_train_parsers(models: Any) -> None:
    parsers = {kind: _parser(models, kind) for kind in CAPTIONERS}
    for parser in parsers.values():
        add = parser.add_argument
        add("--out", type=Path, required=True, metavar="FILE", help="the checkpoint")
        add("--preset", choices=["default", "paper"], default="default")
        add("--settings", type=Path, metavar="FILE", help="JSON that changes the network's sizes")
        add("--start-from", type=Path, metavar="FILE", help="a checkpoint to go on teaching")
        add_run_flags(parser)
        parser.set_defaults(train=_train)
    about = "the weight of its loss; 0 trains as long without it"
    default = train_clips.RECONSTRUCTION
    parsers["adl"].add_argument("--reconstruction", type=float, default=default, help=about)
    parsers["scn"].add_argument("--audio", choices=get_args(Scaling), help="how it is scaled")
    add = parsers["birrnn"].add_argument
    add("--forward-only", action="store_true", help="with no backward encoder; it cannot be served")
    add("--cell", choices=get_args(Cell), help="of the encoders and the decoder")
    add("--from-scratch", action="store_true", help="do not start from the shipped proposer")


def add_eval_parsers(models: Any) -> None:
    for kind, network in CAPTIONERS.items():
        parser = _parser(models, kind)
        add = parser.add_argument
        add("--checkpoint", type=Path, default=network.shipped(), metavar="FILE")
        add("--split", choices=["validate", "test"], default="test")
        add("--captions", type=Path, metavar="FILE", help="write what it said here, as JSON")
        parser.set_defaults(run=_evaluate)


def torch_device(name: str) -> str:
    if name == "cuda" and not torch.cuda.is_available():
        raise BadSetup("torch finds no CUDA device")
    return "cuda" if name != "cpu" and torch.cuda.is_available() else "cpu"


def _train(args: argparse.Namespace) -> None:
    kind = CAPTIONERS[args.model]
    start = kind.load(args.start_from) if args.start_from else None
    preset = PAPERS[args.model] if args.preset == "paper" else kind.settings_type()
    settings: Any = with_settings(start.settings if start else preset, args.settings)
    store, progress = Store(args.features), Progress.beside(args.out)
    recipe, device = RECIPES[args.model][args.preset], torch_device(args.device)
    run = Run(store, recipe, progress, args.seed, args.steps, device, start)
    log.info("Training on %s. The curves are in %s", device, progress.curves)
    network: Captioner[Any]
    if args.model == "adl":
        network = train_clips.train_adl(run, settings, args.reconstruction)
    elif args.model == "scn":
        network = train_clips.train_scn(run, replace(settings, audio=args.audio or settings.audio))
    else:
        own = replace(settings.proposer, cell=args.cell or settings.proposer.cell)
        settings = replace(settings, proposer=own, bidirectional=not args.forward_only)
        proposer = None if args.from_scratch else _fitting_proposer(run, settings)
        network = train_dense.train_birrnn(run, settings, proposer)
    network.save(args.out)
    progress.finish()


def _fitting_proposer(run: Run, settings: BirrnnSettings) -> Proposer | None:
    """The shipped one, if these are the encoders and the features that it has."""
    proposer, kinds = Proposer.load(Proposer.shipped()), run.store.kinds
    given = kinds.glance and kinds.glance.name, kinds.motion and kinds.motion.name
    fits = given == (proposer.settings.appearance, proposer.settings.motion)
    usual = settings.bidirectional and settings.proposer == BirrnnSettings().proposer
    return proposer if fits and usual and not run.start else None


def _evaluate(args: argparse.Namespace) -> dict[str, Any]:
    network = CAPTIONERS[args.model].load(args.checkpoint).to(torch_device(args.device))
    report, output = evaluate(network, Store(args.features), args.split)
    if args.captions:
        write_whole(args.captions, json.dumps(output, indent=1, ensure_ascii=False).encode())
    return report
