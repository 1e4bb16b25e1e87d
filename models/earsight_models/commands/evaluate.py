"""`earsight eval`"""

import argparse
import json
import logging
from collections import defaultdict
from pathlib import Path
from statistics import mean
from typing import Any

from earsight_models.captioners.birrnn import Birrnn
from earsight_models.checkpoint import read_header
from earsight_models.data.clips import middle_picture, read_msrvtt
from earsight_models.data.published import dense_annotations
from earsight_models.data.video import Event
from earsight_models.proposer import scoring
from earsight_models.proposer.network import Proposer
from earsight_models.scene import train as scene
from earsight_models.scores.captions import Scorer, caption_scores, read_captions
from earsight_models.scores.dense import dense_scores, read_results
from earsight_models.sound import train as sound
from earsight_models.sound.recordings import read_esc10, read_urbansound8k
from earsight_models.teaching import curves
from earsight_models.teaching.methods import METHODS
from earsight_models.vlm.examples import captioner
from earsight_server.errors import BadInput
from earsight_server.inference.vlm.model import CaptionRequest
from earsight_server.runtime.bundle import Bundle, default_folder, require_matching_features

from . import answers, reading, speech, truthfulness
from . import captioners as commands
from . import flags as options

log = logging.getLogger(__name__)


def main(parser: argparse.ArgumentParser, argv: list[str]) -> None:
    models = parser.add_subparsers(required=True, dest="model")

    sed = models.add_parser("sed", help="accuracy on ESC-10; trains one network for each fold")
    options.add_sound_flags(sed)
    sed.set_defaults(run=_sed)

    asc = models.add_parser("asc", help="accuracy by scene; trains one network for each fold")
    options.add_scene_flags(asc)
    asc.set_defaults(run=_asc)

    teaching = models.add_parser("teaching", help="accuracy against labels, for each method")
    add = teaching.add_argument
    add("--esc10", type=Path, metavar="DIR")
    add("--urbansound8k", type=Path, metavar="DIR")
    add("--models", type=Path, default=default_folder(), metavar="DIR", help="gives embeddings")
    add("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    add("--seeds", type=options.positive, default=5, metavar="N")
    add("--plot", type=Path, default=Path("teaching.png"), metavar="FILE", help="for the curves")
    teaching.set_defaults(run=_teaching)

    proposer = models.add_parser("proposer", help="event F1 on streams from unseen footage")
    options.add_stream_flags(proposer)
    proposer.add_argument("--checkpoint", type=Path, default=Proposer.shipped(), metavar="FILE")
    proposer.set_defaults(run=_proposer)

    captions = models.add_parser("captioner", help="CIDEr of a bundle's captioner on MSR-VTT")
    options.add_feature_flags(captions)
    captions.add_argument("--captioner", default="vlm", metavar="NAME")
    captions.add_argument("--split", choices=["validate", "test"], default="test")
    captions.set_defaults(run=_captioner)

    commands.add_eval_parsers(models)
    truthfulness.add_eval_parser(models)
    answers.add_eval_parsers(models)
    reading.add_eval_parser(models)
    speech.add_eval_parser(models)

    clips = models.add_parser("captions", help="any system's captions of clips")
    about = "JSON that gives each clip's name a list of captions"
    clips.add_argument("results", type=Path, metavar="FILE", help=about)
    clips.add_argument("--references", type=Path, required=True, metavar="FILE", help="the same")
    clips.add_argument("--tokenised", action="store_true", help="score them as they are")
    clips.set_defaults(run=_captions)

    dense = models.add_parser("dense", help="any system's timed captions, as ActivityNet does")
    dense.add_argument("results", type=Path, metavar="FILE", help="a submission")
    dense.add_argument("--references", type=Path, nargs="+", required=True, metavar="FILE")
    dense.set_defaults(run=_dense)

    args = parser.parse_args(argv)
    print(json.dumps(args.run(args)))


def _sed(args: argparse.Namespace) -> dict[str, Any]:
    settings, plan = sound.PRESETS[args.preset]
    esc10, others = options.sound_recordings(args)
    folds = sound.cross_validate(esc10, others, settings, options.schedule(plan, args), args.seed)
    return {"accuracy": mean(folds.values()), "folds": folds}


def _asc(args: argparse.Namespace) -> dict[str, Any]:
    scenes = scene.cross_validate(*options.scene_run(args))
    return {"accuracy": mean(scenes.values()), "scenes": scenes}


def _teaching(args: argparse.Namespace) -> dict[str, Any]:
    bundle = Bundle.open(args.models)
    # With the number of atoms that LDAL was published with.
    sets = [
        ("ESC-10", args.esc10, read_esc10, 10),
        ("UrbanSound8K", args.urbansound8k, read_urbansound8k, 40),
    ]
    if not (args.esc10 or args.urbansound8k):
        raise BadInput("give --esc10, --urbansound8k or both")
    if args.esc10 and not bundle.manifest.sound.source:
        log.warning("The bundle's network learnt from ESC-10, which flatters its embeddings there.")
    args.plot.parent.mkdir(parents=True, exist_ok=True)
    found = {
        name: curves.curves(read(folder), args.methods, bundle, atoms, args.seeds)
        for name, folder, read, atoms in sets
        if folder
    }
    curves.plot(found, args.plot)
    return {name: curves.summary(each) for name, each in found.items()}


def _captioner(args: argparse.Namespace) -> dict[str, Any]:
    vlm, model = captioner(Bundle.open(args.models), args.captioner)
    videos = read_msrvtt(args.msrvtt, args.split)
    frames = (middle_picture(video.path).rgb(model.size) for video in videos)
    texts = [vlm.captions([CaptionRequest(model, frame)])[0] for frame in frames]
    return {"videos": len(videos), **caption_scores([video.captions for video in videos], texts)}


def _captions(args: argparse.Namespace) -> dict[str, Any]:
    results, references = read_captions(args.results), read_captions(args.references)
    if unknown := results.keys() - references.keys():
        raise BadInput(f"{len(unknown)} clips have no references, such as {min(unknown)}")
    if several := [name for name, texts in results.items() if len(texts) > 1]:
        raise BadInput(f"{args.results} has more than one caption for {several[0]}")
    score = Scorer().of_tokenised if args.tokenised else Scorer()
    scores = score([references[name] for name in results], [text for [text] in results.values()])
    return {"clips": len(results), **scores}


def _dense(args: argparse.Namespace) -> dict[str, Any]:
    results, truth = read_results(args.results), defaultdict[str, list[Event]](list)
    for source, path in enumerate(args.references):
        for name, (_, events) in dense_annotations(path, source).items():
            truth[name] += events
    if not (answered := len(truth.keys() & results.keys())):
        raise BadInput(f"{args.results} has none of the references' videos")
    return {"videos": len(truth), "answered": answered, **dense_scores(results, truth, Scorer())}


def _proposer(args: argparse.Namespace) -> dict[str, Any]:
    joint = read_header(args.checkpoint)["model"] == Birrnn.kind
    network = Birrnn.load(args.checkpoint).proposer if joint else Proposer.load(args.checkpoint)
    manifest = Bundle.open(args.models).manifest
    manifest.proposer.CopyFrom(network.settings.described())
    require_matching_features(manifest)
    test = options.streams(args, "test")
    return {
        "streams": len(test),
        "events": sum(len(stream.events) for stream in test),
        "proposer": scoring.proposer_f1(network, test),
        **scoring.baseline_f1(options.streams(args, "validate"), test),
    }
