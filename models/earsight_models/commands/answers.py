"""`earsight eval presence`, `count`, `location` and `walking`: answers about named things."""

import argparse
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from contextlib import closing
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

from earsight_models.data import questions
from earsight_models.data.questions import Question
from earsight_models.scores import answers
from earsight_server.config.grounding_tuning import GroundingTuning
from earsight_server.errors import BadInput
from earsight_server.media.stills import still
from earsight_server.metrics import Metrics
from earsight_server.pipeline.grounding.evidence import Evidence, Finding
from earsight_server.runtime.bundle import Bundle, default_folder
from earsight_server.runtime.device import Device, usable_cores
from earsight_server.runtime.engine import Engine
from earsight_server.runtime.scheduler import Priority

USUAL = GroundingTuning()
ON_COCO = {
    "presence": ('"Is there a ...?"', questions.presence, answers.said_presence, USUAL),
    "count": ('"How many people?", up to five', questions.counts, answers.said_count, USUAL),
    "location": ('"Where is the ...?"', questions.sides, answers.said_side, USUAL.expecting()),
}


def add_eval_parsers(models: Any) -> None:
    for name, (about, ask, said, tuning) in ON_COCO.items():
        parser = _parser(models, name, f"right and wrong answers to {about}", "COCO photographs")
        about = "ask only about things that fill this share of the picture (default: 0.01)"
        parser.add_argument("--least-area", type=float, default=0.01, metavar="SHARE", help=about)
        parser.set_defaults(run=partial(_on_coco, ask, said, tuning))
    about = 'right and wrong answers to "Is there a ...?" in the street'
    _parser(models, "walking", about, "stills, with what each holds").set_defaults(run=_walking)


def _parser(models: Any, name: str, about: str, listed: str) -> argparse.ArgumentParser:
    parser = models.add_parser(name, help=about)
    add = parser.add_argument
    add("--stills", type=Path, required=True, metavar="FILE", help=f"JSON lines of {listed}")
    add("--models", type=Path, default=default_folder(), metavar="DIR")
    add("--half", choices=questions.HALVES, help="only that half of the pictures")
    return parser


def _on_coco(
    ask: Callable[[list[questions.Photo], float], Iterable[Question]],
    said: Callable[[Finding], str | None],
    tuning: GroundingTuning,
    args: argparse.Namespace,
) -> dict[str, Any]:
    # From every photograph, so that a half has the questions that it has in the whole.
    asked = ask(questions.read_photos(args.stills), args.least_area)
    return _score(args, asked, said, tuning)


def _walking(args: argparse.Namespace) -> dict[str, Any]:
    return _score(args, questions.walking(args.stills), answers.said_presence, USUAL)


def _score(
    args: argparse.Namespace,
    asked: Iterable[Question],
    said: Callable[[Finding], str | None],
    tuning: GroundingTuning,
) -> dict[str, Any]:
    marks: dict[str, Counter[str]] = defaultdict(Counter)
    chosen = (each for each in asked if args.half in (None, each.half))
    bundle, device = Bundle.open(args.models), Device(threads=usable_cores())
    with closing(Engine(bundle, device, Metrics(), [])) as engine:
        for path, own in groupby(chosen, lambda each: each.path):
            evidence = Evidence(engine, still(path.read_bytes()), Priority.LIVE, tuning=tuning)
            for each in own:
                marks[each.group][answers.mark(said(evidence.find(each.noun)), each.truth)] += 1
    if not marks:
        raise BadInput(f"{args.stills} gives no such question")
    groups = {name: answers.shares(marks[name]) for name in sorted(marks)}
    return answers.shares(sum(marks.values(), Counter())) | {"groups": groups}
