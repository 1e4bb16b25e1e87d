"""`earsight eval truthfulness`: the default captions of photographs, before and after the check."""

import argparse
import time
from contextlib import closing
from pathlib import Path
from typing import Any

from earsight_models.scores.captions import caption_scores
from earsight_models.scores.chair import Chair
from earsight_models.vlm.stills import read_stills
from earsight_server.config.tuning import TUNING
from earsight_server.errors import BadInput
from earsight_server.inference.detector import Detector
from earsight_server.inference.image_text import ImageText
from earsight_server.inference.vlm.model import CaptionRequest
from earsight_server.inference.vlm.shared import SharedVlm
from earsight_server.media.picture import Picture
from earsight_server.metrics import Metrics
from earsight_server.pipeline.grounding.checking.check import CaptionCheck
from earsight_server.pipeline.grounding.evidence import Evidence
from earsight_server.runtime.bundle import Bundle, default_folder
from earsight_server.runtime.device import Device, usable_cores
from earsight_server.runtime.engine import Engine
from earsight_server.runtime.scheduler import Priority

from .flags import positive

HALVES = {"all": slice(None), "tune": slice(0, None, 2), "report": slice(1, None, 2)}


def add_eval_parser(models: Any) -> None:
    parser = models.add_parser("truthfulness", help="CHAIR and CIDEr, with and without the check")
    add = parser.add_argument
    add("--stills", type=Path, required=True, metavar="FILE", help="JSON lines of COCO photographs")
    add("--synonyms", type=Path, required=True, metavar="FILE", help="CHAIR's list")
    add("--models", type=Path, default=default_folder(), metavar="DIR")
    add("--half", choices=HALVES, default="all", help="every other photograph")
    add("--most", type=positive, metavar="N", help="only the first so many")
    parser.set_defaults(run=_score)


def _score(args: argparse.Namespace) -> dict[str, Any]:
    chair, stills = Chair(args.synonyms), read_stills(args.stills)[HALVES[args.half]][: args.most]
    if not stills:
        raise BadInput(f"{args.stills} has no photograph in that half")
    labels, references = [each.labels for each in stills], [each.captions for each in stills]
    bundle, device = Bundle.open(args.models), Device(threads=usable_cores())
    with closing(Engine(bundle, device, Metrics(), [SharedVlm])) as engine:
        engine.model(Detector), engine.model(ImageText)  # Not timed, and not to be done without.
        # Each photograph is captioned both ways in turn, so that a busy machine slows both alike.
        rows = [[_timed(engine, s.picture(), checked) for checked in (False, True)] for s in stills]
    scores: dict[str, Any] = {"photographs": len(stills)}
    for name, column in zip(("unchecked", "checked"), zip(*rows, strict=True), strict=True):
        texts, seconds = zip(*column, strict=True)
        scores[name] = {
            **chair.scores(labels, references, texts),
            **caption_scores(references, texts),
            "seconds": sum(seconds) / len(stills),
        }
    return scores


def _timed(engine: Engine, picture: Picture, checked: bool) -> tuple[str, float]:
    shared, began = engine.model(SharedVlm), time.perf_counter()
    request = CaptionRequest(shared.default, picture.rgb(shared.default.size))
    draft = shared.runner.submit(request, Priority.LIVE)
    check = CaptionCheck(Evidence(engine, picture, Priority.LIVE), TUNING.check)
    return check.awaited(draft) if checked else draft.result(), time.perf_counter() - began
