"""`earsight learn`"""

import argparse
import json
import sys
from pathlib import Path

from earsight_export.bundle.build import build_if_missing
from earsight_export.bundle.captioners import Changes
from earsight_export.bundle.publish import amend
from earsight_export.exporters.features import extractor
from earsight_models.captioners import distillation as site
from earsight_models.captioners.adl import Adl
from earsight_models.captioners.run import Run
from earsight_models.captioners.train_clips import SITE_RECIPE, train_adl
from earsight_models.commands.captioners import torch_device
from earsight_models.commands.flags import add_run_flags
from earsight_models.data.features.store import Store, fill
from earsight_models.data.folder import read_folder
from earsight_models.data.table import Table
from earsight_models.data.video import video_files
from earsight_models.training.resuming import Progress
from earsight_server.errors import BadInput
from earsight_server.runtime.bundle import Bundle, default_folder
from earsight_server.runtime.device import Device, usable_cores

LABELS = "model-labelled.csv"
MIN_VIEWS = 10


def main(parser: argparse.ArgumentParser, argv: list[str]) -> None:
    add = parser.add_argument
    add("footage", type=Path, nargs="+", metavar="FOOTAGE", help="videos, or folders of them")
    add("--name", default="site", help="what the captioner is called (default: site)")
    add("--work", type=Path, metavar="DIR", help="for its labels (default: earsight-NAME)")
    add("--models", type=Path, default=default_folder(), metavar="DIR", help="the bundle's folder")
    add("--device", choices=["auto", "cpu", "cuda"], default="auto", help="for training")
    add_run_flags(parser)
    args = parser.parse_args(argv)
    work = args.work or Path(f"earsight-{args.name}")
    checkpoint, device = work / "adl.safetensors", torch_device(args.device)
    changes, videos = Changes({args.name: checkpoint}), _videos(args.footage)
    build_if_missing(args.models)

    work.mkdir(parents=True, exist_ok=True)
    site.label(videos, work / LABELS, Bundle.open(args.models))
    if (views := len(Table(work / LABELS, site.NEEDED).rows)) < MIN_VIEWS:
        raise BadInput(f"the footage has {views} different clear views, and {MIN_VIEWS} are needed")
    shipped, features = Adl.load(Adl.shipped()), work / "features"
    kinds = shipped.settings.features
    source = extractor(features, kinds, {}, args.models, Device())
    fill(features, read_folder(work, work / LABELS), source, kinds, {}, usable_cores())

    store, progress = Store(features), Progress.beside(checkpoint)
    run = Run(store, SITE_RECIPE, progress, args.seed, args.steps, device, shipped)
    train_adl(run, shipped.settings).save(checkpoint)
    progress.finish()
    print(json.dumps(site.report(Adl.load(checkpoint), shipped, store)))
    amend(args.models, changes.apply)
    print(f"To use it, ask for `--captioner {args.name}`.", file=sys.stderr)


def _videos(footage: list[Path]) -> list[Path]:
    if missing := [path for path in footage if not path.exists()]:
        raise BadInput(f"{missing[0]} does not exist")
    paths = [path for each in footage for path in (video_files(each) if each.is_dir() else [each])]
    if not paths:
        raise BadInput(f"{footage[0]} holds no videos")
    return list(dict.fromkeys(path.resolve() for path in paths))
