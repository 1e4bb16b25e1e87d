"""`earsight export`"""

import argparse
import sys
from functools import partial
from pathlib import Path

from earsight_export.bundle.build import Recipe, export
from earsight_export.bundle.captioners import Changes
from earsight_export.bundle.external_graphs import join
from earsight_export.bundle.pretrained import replace_speech
from earsight_export.bundle.publish import amend
from earsight_export.bundle.sound_choice import add_yamnet
from earsight_export.bundle.upgrade import upgrade
from earsight_export.exporters.whisper.export import SIZES
from earsight_export.exporters.yamnet import download
from earsight_models.captioners.registry import CAPTIONERS
from earsight_models.motion.network import C3d
from earsight_models.proposer.network import Proposer
from earsight_models.scene.network import Asc
from earsight_models.sound.network import Sed
from earsight_models.vlm.adapter import Adapter
from earsight_server.errors import BadSetup
from earsight_server.runtime.bundle import Bundle, default_folder

NETWORKS = (C3d, Proposer, Sed, Asc, Adapter)
# Flags that change a part of a bundle, and so need no new one.
AMENDMENTS = {"models", "part", "file", "name", "forget", "join", "whisper", *CAPTIONERS}


def main(parser: argparse.ArgumentParser, argv: list[str]) -> None:
    add = parser.add_argument
    add("part", nargs="?", choices=["yamnet"], help="add YAMNet's 521 labels to a bundle without")
    add("--from", type=Path, dest="file", metavar="FILE", help="YAMNet's file, not to download it")
    add("--models", type=Path, default=default_folder(), metavar="DIR", help="where to write it")
    add("--device", choices=["auto", "cpu", "cuda"], default="auto", help="what to tune it for")
    for network in NETWORKS:
        about = "a checkpoint to use instead of the shipped one"
        add(f"--{network.kind}", type=Path, metavar="FILE", help=about)
    for kind in CAPTIONERS:
        add(f"--{kind}", type=Path, metavar="FILE", help="your own captioner's checkpoint")
    add("--name", help="serve that captioner under this name, beside the shipped one")
    about = "take your own captioner out; may be repeated"
    add("--forget", action="append", default=[], metavar="NAME", help=about)
    add("--join", type=Path, metavar="FILE", help="JSON that describes ONNX graphs made elsewhere")
    about = "another SmolVLM2, by its name at huggingface.co or its folder; later exports keep it"
    add("--vlm", default="", metavar="NAME", help=about)
    about = "the speech model's size, which is base at first; later exports keep it"
    add("--whisper", choices=SIZES, help=about)
    add("--without-adapter", action="store_true", help="caption with the stock model alone")
    add("--without-yamnet", action="store_true", help="keep to the shipped sound network")
    add("--features-only", action="store_true", help="only what `train proposer` needs")
    add("--if-missing", action="store_true", help="do nothing if there is a bundle already")
    about = "add the models that an older bundle lacks, and keep its device and all that is yours"
    add("--upgrade", action="store_true", help=about)
    args = parser.parse_args(argv)
    given = {name for name, value in vars(args).items() if value != parser.get_default(name)}
    if args.upgrade and given - {"upgrade", "models"}:
        parser.error("--upgrade goes only with --models")
    if args.file and not args.part:
        parser.error("--from goes with `earsight export yamnet`")
    if args.part and (args.sed or args.without_yamnet):
        parser.error("yamnet cannot go with --sed or --without-yamnet")
    changes = _changes(parser, args)

    content = None
    if args.part:
        content = download.read(args.file) if args.file else download.fetch()
    if args.upgrade:
        upgrade(args.models)
    elif given - {"models"} and given <= AMENDMENTS and _is_servable(args.models):
        if content:
            amend(args.models, partial(add_yamnet, content))
        if changes != Changes():
            amend(args.models, changes.apply)
        if args.whisper:
            amend(args.models, partial(replace_speech, SIZES[args.whisper]))
    else:
        export(_recipe(args, content, changes), args.models, replace=not args.if_missing)
    if args.join:
        amend(args.models, partial(join, args.join))
    print(f"The bundle is in {args.models}", file=sys.stderr)


def _changes(parser: argparse.ArgumentParser, args: argparse.Namespace) -> Changes:
    chosen = {kind: path for kind in CAPTIONERS if (path := getattr(args, kind))}
    if args.name and len(chosen) != 1:
        parser.error("--name goes with one of --adl, --birrnn and --scn")
    if args.features_only and (chosen or args.forget or args.join):
        parser.error("--features-only cannot go with a change of captioners")
    for kind, path in chosen.items():
        CAPTIONERS[kind].load(path)  # Before any slow work.
    return Changes({args.name or kind: path for kind, path in chosen.items()}, (*args.forget,))


def _is_servable(folder: Path) -> bool:
    try:
        return bool(Bundle.open(folder).manifest.captioners)
    except BadSetup:
        return False


def _recipe(args: argparse.Namespace, content: bytes | None, changes: Changes) -> Recipe:
    chosen = {each.kind: path for each in NETWORKS if (path := getattr(args, each.kind))}
    if args.device != "auto":
        chosen["target"] = args.device
    if args.without_adapter:
        chosen["adapter"] = None
    if args.without_yamnet:
        chosen.setdefault("sed", Sed.shipped())
    if args.vlm:
        chosen["vlm"] = str(Path(args.vlm).absolute()) if Path(args.vlm).is_dir() else args.vlm
    if args.whisper:
        chosen["speech"] = SIZES[args.whisper]
    return Recipe(captioners=changes, yamnet=content, features_only=args.features_only, **chosen)
