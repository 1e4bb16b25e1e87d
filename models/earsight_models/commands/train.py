"""`earsight train`"""

import argparse
import json
import random
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from earsight_models.checkpoint import Network
from earsight_models.data.clips import msvd_clips, read_msrvtt
from earsight_models.motion import train as motion
from earsight_models.motion.network import PAPER, C3dSettings
from earsight_models.proposer import scoring
from earsight_models.proposer import train as proposer
from earsight_models.scene import train as scene
from earsight_models.sound import train as sound
from earsight_models.vlm import train as adapter
from earsight_models.vlm.adapter import Adapter, AdapterSettings
from earsight_models.vlm.examples import examples
from earsight_models.vlm.references import References
from earsight_models.vlm.stills import OPEN_LICENCES, read_stills
from earsight_server.errors import BadInput
from earsight_server.runtime.bundle import Bundle

from . import captioners as commands
from . import flags as options

C3D_PRESETS = {"default": C3dSettings(), "paper": PAPER}


def main(parser: argparse.ArgumentParser, argv: list[str]) -> None:
    models = parser.add_subparsers(required=True, dest="model")

    sed = models.add_parser("sed", help="the sound event detector")
    options.add_sound_flags(sed)

    asc = models.add_parser("asc", help="the acoustic scene classifier")
    options.add_scene_flags(asc)

    c3d = models.add_parser("c3d", help="motion features, without labels")
    options.add_video_flags(c3d)
    options.add_run_flags(c3d)
    c3d.add_argument("--preset", choices=C3D_PRESETS, default="default")
    c3d.add_argument("--width", type=float, help="as a share of the published width")

    birrnn = models.add_parser("proposer", help="the Bi-RRNN event proposer")
    options.add_stream_flags(birrnn)
    options.add_run_flags(birrnn)
    birrnn.add_argument("--preset", choices=proposer.PRESETS, default="default")
    birrnn.add_argument("--without-c3d", action="store_true", help="ignore motion features")

    lora = models.add_parser("adapter", help="the captioner's adapter")
    options.add_feature_flags(lora, "images")
    options.add_run_flags(lora)
    about = "JSON lines of captioned photographs; only the openly licensed are learnt"
    lora.add_argument("--stills", type=Path, metavar="FILE", help=about)
    lora.add_argument("--start", type=Path, metavar="FILE", help="an adapter to go on from")
    lora.add_argument("--videos", type=options.positive, metavar="N", help="a sample of so many")

    runs = {sed: _sed, asc: _asc, c3d: _c3d, birrnn: _proposer, lora: _adapter}
    for each, run in runs.items():
        each.add_argument("--out", type=Path, required=True, metavar="FILE", help="the checkpoint")
        each.set_defaults(train=partial(_save, run))
    commands.add_train_parsers(models)
    args = parser.parse_args(argv)
    if args.out.is_dir():
        parser.error(f"--out must name a file, and {args.out} is a folder")
    args.out.parent.mkdir(parents=True, exist_ok=True)
    args.train(args)


def _save(run: Callable[[argparse.Namespace], Network], args: argparse.Namespace) -> None:
    run(args).save(args.out)


def _sed(args: argparse.Namespace) -> Network:
    settings, plan = sound.PRESETS[args.preset]
    esc10, others = options.sound_recordings(args)
    return sound.train([*esc10, *others], settings, options.schedule(plan, args), args.seed)


def _asc(args: argparse.Namespace) -> Network:
    return scene.train(*options.scene_run(args))


def _c3d(args: argparse.Namespace) -> Network:
    settings = C3D_PRESETS[args.preset]
    settings = replace(settings, width=args.width or settings.width)
    seen, unseen = msvd_clips(args.msvd)
    plan = options.schedule(motion.SCHEDULE, args)
    network, scores = motion.train([*seen, *args.camera], unseen, settings, plan, args.seed)
    print(json.dumps(scores))
    return network


def _adapter(args: argparse.Namespace) -> Network:
    start = Adapter.load(args.start) if args.start else None
    settings = start.settings if start else AdapterSettings()
    stills = (
        [each for each in read_stills(args.stills) if each.may_be_learnt] if args.stills else []
    )
    if args.stills and not stills:
        raise BadInput(f"{args.stills} has no photograph under: {', '.join(OPEN_LICENCES)}")
    videos = read_msrvtt(args.msrvtt, "train")
    references = References([video.captions for video in videos])
    if args.videos:
        videos = random.Random(args.seed).sample(videos, min(args.videos, len(videos)))
    seen = examples([*videos, *stills], Bundle.open(args.models), settings.size, args.cache)
    plan = options.schedule(adapter.FURTHER_SCHEDULE if start else adapter.SCHEDULE, args)
    return adapter.train(seen, references, settings, plan, args.seed, start)


def _proposer(args: argparse.Namespace) -> Network:
    manifest = Bundle.open(args.models).manifest
    settings = replace(
        proposer.PRESETS[args.preset],
        appearance=manifest.appearance.name,
        motion=manifest.motion.name,
    )
    if args.without_c3d:
        settings = replace(settings, motion_components=0)
    plan = options.schedule(proposer.SCHEDULE, args)
    network = proposer.train(options.streams(args, "train"), settings, plan, args.seed)
    validation = options.streams(args, "validate")
    network.settings = scoring.tuned(network, validation)
    print(json.dumps({"validation_f1": scoring.proposer_f1(network, validation)}))
    return network
