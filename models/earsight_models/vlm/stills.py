"""Photographs whose captions describe that very frame, which a video's captions do not."""

import json
from pathlib import Path
from typing import NamedTuple

from earsight_server.errors import BadInput
from earsight_server.media.picture import Picture
from earsight_server.media.stills import still

# As COCO names them. The others forbid commercial use or changes, or bind what is made from the
# photograph to their own terms, and the adapter is offered under Apache-2.0.
OPEN_LICENCES = (
    "Attribution License",
    "No known copyright restrictions",
    "United States Government Work",
)


class Still(NamedTuple):
    path: Path
    captions: list[str]
    licence: str | None
    labels: frozenset[str]  # Of the objects that have boxes.

    @property
    def may_be_learnt(self) -> bool:
        return self.licence in OPEN_LICENCES

    def picture(self) -> Picture:
        try:
            return still(self.path.read_bytes())
        except (OSError, BadInput) as error:
            raise BadInput(f"{self.path}: {error}") from error


def read_stills(listing: Path) -> list[Still]:
    """Those with captions. Each line is JSON with `file`, `captions`, `licence` and `boxes`."""
    try:
        rows = [json.loads(line) for line in listing.read_text().splitlines() if line.strip()]
        stills = [
            Still(
                listing.parent / row["file"],
                row["captions"],
                row.get("licence"),
                frozenset(box[0] for box in row.get("boxes", ())),
            )
            for row in rows
        ]
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise BadInput(f"{listing} is not a list of photographs: {error!r}") from error
    if captioned := [each for each in stills if each.captions]:
        return captioned
    raise BadInput(f"{listing} has no photograph with captions")
