"""`earsight export`"""

import argparse
import sys
from functools import partial
from pathlib import Path

from earsight_models.adapter.network import Adapter
from earsight_models.motion.network import C3d
from earsight_models.proposer.network import Proposer
from earsight_models.sound.network import Sed
from earsight_server.pipeline.bundle import default_folder
from earsight_server.pipeline.graph import has_cuda_provider

from .build import Recipe, build
from .publish import publish


def main(parser: argparse.ArgumentParser, argv: list[str]) -> None:
    add = parser.add_argument
    add("--models", type=Path, default=default_folder(), metavar="DIR", help="where to write it")
    add("--device", choices=["auto", "cpu", "cuda"], default="auto", help="what to tune it for")
    for network in (C3d, Proposer, Sed, Adapter):
        about = "a checkpoint to use instead of the shipped one"
        add(f"--{network.kind}", type=Path, default=network.shipped(), metavar="FILE", help=about)
    add("--without-adapter", action="store_true", help="caption with the stock model alone")
    add("--features-only", action="store_true", help="only what `train proposer` needs")
    add("--if-missing", action="store_true", help="do nothing if there is a bundle already")
    args = parser.parse_args(argv)
    cuda = args.device == "cuda" or (args.device == "auto" and has_cuda_provider())
    adapter = None if args.without_adapter else args.adapter
    recipe = Recipe(
        "cuda" if cuda else "cpu", args.c3d, args.proposer, args.sed, adapter, args.features_only
    )
    publish(args.models, partial(build, recipe), replace=not args.if_missing)
    print(f"The bundle is in {args.models}", file=sys.stderr)
