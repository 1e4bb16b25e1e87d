"""A question, with the picture that it is about."""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import av
import numpy as np

from earsight_protos.bundle_pb2 import CaptionModel
from earsight_protos.limits import MAX_QUESTION_LENGTH
from earsight_protos.statuses import Code
from earsight_server.config.tuning import ViewTuning
from earsight_server.errors import BadInput
from earsight_server.events.emitter import Emitter
from earsight_server.events.recent import RecentEvents
from earsight_server.media.picture import Picture
from earsight_server.pipeline.state import StreamState
from earsight_server.pipeline.view import CLEAR, View

from .lookout import Lookout


def require_question(question: str) -> None:
    if len(question) > MAX_QUESTION_LENGTH:
        raise BadInput(f"a question may have at most {MAX_QUESTION_LENGTH} characters")


class Past(NamedTuple):
    """What a stream has told, up to when it was asked."""

    events: RecentEvents
    now: float
    hears: bool
    transcribes: bool

    @classmethod
    def of(cls, emitter: Emitter, state: StreamState) -> "Past":
        hears = not math.isnan(state.sound.power)
        return cls(emitter.recent, state.clock.position, hears, state.sound.transcribed)


@dataclass(frozen=True)
class Inquiry:
    picture: Picture | None
    question: str = ""
    detail: bool = False
    brief: bool = False
    past: Past | None = None  # For a question to a stream or a camera.
    lookout: Lookout | None = None  # For a question to a stream.
    offers_still: bool = False  # Whether the asker could send a sharper picture.


@dataclass(frozen=True)
class PreparedInquiry:
    """An inquiry, with its view judged and its picture scaled before any model's turn comes."""

    inquiry: Inquiry
    condition: str
    tiles: list[np.ndarray]  # For the VLM, if it is to look at them.
    target: str = ""  # The thing that it asks about, such as "red bag".

    @classmethod
    def of(cls, inquiry: Inquiry, model: CaptionModel, tuning: ViewTuning, tiled: bool) -> Self:
        if (picture := inquiry.picture) is None:
            return cls(inquiry, Code.NO_PICTURE, [])
        condition = View.of(picture, tuning).condition
        tiles = _tiles(picture, model) if inquiry.detail and (tiled or condition != CLEAR) else []
        # A page of small print is blank in a thumbnail.
        if condition != CLEAR and any(map(_has_edges, tiles or [picture.rgb(model.size)])):
            condition = CLEAR
        return cls(inquiry, condition, tiles)


def _tiles(picture: Picture, model: CaptionModel) -> list[np.ndarray]:
    if picture.longest_side <= 1.25 * model.size:
        return []
    grid = model.template.grid
    rows = np.split(picture.rgb(grid * model.size), grid)
    return [np.ascontiguousarray(tile) for row in rows for tile in np.split(row, grid, axis=1)]


def _has_edges(pixels: np.ndarray) -> bool:
    """Whether a light ground has marks far darker than noise would make."""
    gray = av.VideoFrame.from_ndarray(pixels).to_ndarray(format="gray").astype(np.int16)
    return bool(np.median(gray) > 64 and (np.abs(gray[:, 2:] - gray[:, :-2]) > 64).sum() > 20)
