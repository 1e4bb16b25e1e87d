"""`earsight features`"""

import argparse
import json
import logging
from dataclasses import replace
from pathlib import Path

from earsight_export.exporters.features import extractor
from earsight_models.captioners.registry import load_any
from earsight_models.commands import feature_flags as flags
from earsight_models.data import published
from earsight_models.data.features.extract import Published
from earsight_models.data.features.kinds import SIGLIP, FeatureKinds, Motion
from earsight_models.data.features.store import fill, fill_sentences
from earsight_models.data.folder import CSV, read_folder
from earsight_models.data.subtitles import read_text
from earsight_models.data.video import STILLS, Event, Video
from earsight_models.data.words import split_words
from earsight_models.vlm.stills import OPEN_LICENCES, read_stills
from earsight_server.errors import BadInput, BadSetup
from earsight_server.inference.features import CLIP_FRAMES, STEP_SECONDS
from earsight_server.runtime.bundle import default_folder
from earsight_server.runtime.device import Device, usable_cores
from earsight_server.runtime.graph import cuda_fault

log = logging.getLogger(__name__)
SETS = {"msrvtt": published.msrvtt, "msvd": published.msvd, "activitynet": published.activitynet}


def main(parser: argparse.ArgumentParser, argv: list[str]) -> None:
    source = parser.add_mutually_exclusive_group(required=True).add_argument
    for name in SETS:
        source(f"--{name}", type=Path, metavar="DIR", help="holds its annotations and videos")
    about = f"your own videos, with a {CSV} or with .vtt or .srt files"
    source("--folder", type=Path, metavar="DIR", help=about)
    add = parser.add_argument
    add("--captions", type=Path, metavar="FILE", help=f"a CSV file to use in place of {CSV}")
    about = "JSON lines of captioned photographs, to learn beside the videos"
    add("--stills", type=Path, metavar="FILE", help=about)
    add("--sentences", type=Path, metavar="FILE", help="captions without pictures, one a line")
    add("--hdf5", type=Path, metavar="FILE", help="ActivityNet's published C3D features")
    add("--out", type=Path, required=True, metavar="DIR", help="a stopped run goes on from here")
    add("--preset", choices=flags.PRESETS, default="default", help="a paper's features")
    add("--like", type=Path, metavar="FILE", help="the features that this captioner reads")
    add("--device", choices=["auto", "cpu", "cuda"], default="auto")
    add("--models", type=Path, default=default_folder(), metavar="DIR", help="lends its graphs")
    flags.add_flags(parser)
    args = parser.parse_args(argv)
    if args.captions and not args.folder:
        parser.error("--captions goes with --folder")
    if args.hdf5 and not args.activitynet:
        parser.error("--hdf5 goes with --activitynet")
    if args.hdf5 and (args.stills or args.sentences):
        parser.error("--hdf5 cannot go with --stills or --sentences")

    videos, sentences = _videos(args) + _stills(args.stills), _sentences(args.sentences)
    if args.hdf5:
        stored = Published(args.hdf5, STEP_SECONDS)
        counts = fill(args.out, videos, stored, *_published_kinds(args, stored.units), workers=1)
    else:
        kinds, networks = _kinds(args)
        if sentences and kinds.appearance != SIGLIP:
            raise BadSetup(f"--sentences needs --backbone {SIGLIP.backbone}, which can read them")
        on_cuda = args.device == "cuda" or (args.device == "auto" and not cuda_fault())
        decoded = extractor(
            args.out, kinds, networks, args.models, Device("cuda" if on_cuda else "cpu")
        )
        if decoded.towers:
            fill_sentences(args.out, sentences, decoded.towers.read)
        counts = fill(args.out, videos, decoded, kinds, networks, usable_cores(), sentences)
    print(json.dumps(counts))


def _videos(args: argparse.Namespace) -> list[Video]:
    name = next(name for name in (*SETS, "folder") if getattr(args, name))
    if not (folder := getattr(args, name)).is_dir():
        raise BadInput(f"{folder} is not a folder")
    return SETS[name](folder) if name in SETS else read_folder(folder, args.captions)


def _stills(listing: Path | None) -> list[Video]:
    """Only those whose licence allows it."""
    stills = read_stills(listing) if listing else []
    if closed := sum(not each.may_be_learnt for each in stills):
        log.warning(
            "%d photographs are left out, as their licence is none of: %s",
            closed,
            "; ".join(OPEN_LICENCES),
        )
    return [
        Video(str(each.path), each.path, STILLS, (Event(tuple(each.captions)),))
        for each in stills
        if each.may_be_learnt
    ]


def _sentences(path: Path | None) -> list[str]:
    if not path:
        return []
    lines = (" ".join(split_words(line)) for line in read_text(path).splitlines())
    if not (sentences := list(dict.fromkeys(filter(None, lines)))):
        raise BadInput(f"{path} has no sentences")
    return sentences


def _kinds(args: argparse.Namespace) -> tuple[FeatureKinds, dict[str, bytes]]:
    if args.like:
        network = load_any(args.like)
        return network.settings.features, network.attached
    preset = flags.PRESETS[args.preset]
    return flags.chosen(args, preset, preset.roles)


def _published_kinds(args: argparse.Namespace, units: int) -> tuple[FeatureKinds, dict[str, bytes]]:
    if not (args.like or args.c3d):
        return FeatureKinds(motion=Motion("", CLIP_FRAMES, units)), {}
    kinds, networks = _kinds(args) if args.like else flags.chosen(args, flags.Preset(), ["motion"])
    if (given := kinds.units("motion")) != units:
        raise BadSetup(f"{args.hdf5} has {units} values a step, and that C3D gives {given}")
    return replace(kinds.only(["motion"]), step=STEP_SECONDS), networks
