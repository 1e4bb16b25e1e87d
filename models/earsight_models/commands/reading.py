"""`earsight eval reading`: how much of the print in pictures is read, and how truly."""

import argparse
import json
from collections import defaultdict
from contextlib import closing
from pathlib import Path
from typing import Any

from earsight_models.scores.reading import reading_scores
from earsight_server.config.tuning import TUNING
from earsight_server.errors import BadInput
from earsight_server.inference.text_reader import TextReader
from earsight_server.media.stills import still
from earsight_server.metrics import Metrics
from earsight_server.pipeline.questions.printed.page import Page
from earsight_server.runtime.bundle import Bundle, default_folder
from earsight_server.runtime.device import Device, usable_cores
from earsight_server.runtime.engine import Engine

from .truthfulness import HALVES


def add_eval_parser(models: Any) -> None:
    parser = models.add_parser("reading", help="the share of printed words that are read")
    add = parser.add_argument
    about = "JSON lines, each with a picture's `file` and its `words`"
    add("--index", type=Path, required=True, metavar="FILE", help=about)
    add("--models", type=Path, default=default_folder(), metavar="DIR")
    add("--half", choices=HALVES, default="all", help="every other picture of each folder")
    parser.set_defaults(run=_score)


def _score(args: argparse.Namespace) -> dict[str, Any]:
    folders: dict[str, list[tuple[Path, str]]] = defaultdict(list)
    try:
        for row in map(
            json.loads, filter(str.strip, args.index.read_text("utf-8-sig").splitlines())
        ):
            path = args.index.parent / row["file"]
            folders[path.parent.name].append((path, " ".join(row["words"])))
    except (ValueError, KeyError, TypeError) as error:
        raise BadInput(f"each line of {args.index} must be JSON with `file` and `words`") from error
    device = Device(threads=usable_cores())
    with closing(Engine(Bundle.open(args.models), device, Metrics(), [])) as engine:
        reader = engine.model(TextReader)
        return {
            name: reading_scores(
                (_read(reader, path), words) for path, words in rows[HALVES[args.half]]
            )
            for name, rows in folders.items()
        }


def _read(reader: TextReader, path: Path) -> str:
    page = Page(reader, still(path.read_bytes()), TUNING.print)
    for _ in page.read():
        pass
    return page.text
