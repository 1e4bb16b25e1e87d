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

    @classmethod
    def of(cls, emitter: Emitter, state: StreamState) -> "Past":
        return cls(emitter.recent, state.clock.position, not math.isnan(state.sound.power))


@dataclass(frozen=True)
class Inquiry:
    picture: Picture | None
    question: str = ""
    detail: bool = False
    brief: bool = False
    past: Past | None = None  # For a question to a stream or a camera.
    lookout: Lookout | None = None  # For a question to a stream.


@dataclass(frozen=True)
class PreparedInquiry:
    """An inquiry, with its view judged and its picture scaled before any model's turn comes."""

    inquiry: Inquiry
    condition: str
    tiles: list[np.ndarray]
    target: str = ""  # The thing that it asks about, such as "red bag".

    @classmethod
    def of(cls, inquiry: Inquiry, model: CaptionModel, tuning: ViewTuning) -> Self:
        if (picture := inquiry.picture) is None:
            return cls(inquiry, Code.NO_PICTURE, [])
        tiles, grid = [], model.template.grid
        if inquiry.detail and picture.longest_side > 1.25 * model.size:
            rows = np.split(picture.rgb(grid * model.size), grid)
            tiles = [np.ascontiguousarray(t) for row in rows for t in np.split(row, grid, axis=1)]
        condition = View.of(picture, tuning).condition
        # A page of small print is blank in a thumbnail.
        if condition != CLEAR and any(map(_has_edges, tiles or [picture.rgb(model.size)])):
            condition = CLEAR
        return cls(inquiry, condition, tiles)


def _has_edges(pixels: np.ndarray) -> bool:
    """Whether a light ground has marks far darker than noise would make."""
    gray = av.VideoFrame.from_ndarray(pixels).to_ndarray(format="gray").astype(np.int16)
    return bool(np.median(gray) > 64 and (np.abs(gray[:, 2:] - gray[:, :-2]) > 64).sum() > 20)
