"""The small captioners, by kind."""

from pathlib import Path
from typing import Any

from earsight_models.checkpoint import read_header
from earsight_server.errors import BadSetup

from . import adl, birrnn, scn
from .network import Captioner

CAPTIONERS: dict[str, type[Captioner[Any]]] = {
    each.kind: each for each in (adl.Adl, birrnn.Birrnn, scn.Scn)
}
PAPERS = {"adl": adl.PAPER, "birrnn": birrnn.PAPER, "scn": scn.PAPER}


def load_any(path: Path) -> Captioner[Any]:
    if (kind := read_header(path)["model"]) not in CAPTIONERS:
        raise BadSetup(f"{path} holds a {kind} model, not one of {', '.join(CAPTIONERS)}")
    return CAPTIONERS[kind].load(path)
