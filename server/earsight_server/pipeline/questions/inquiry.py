"""A question, with the picture that it is about."""

from dataclasses import dataclass
from typing import Self

import av
import numpy as np

from earsight_protos.bundle_pb2 import CaptionModel
from earsight_protos.limits import MAX_QUESTION_LENGTH
from earsight_protos.statuses import Code
from earsight_server.config.tuning import ViewTuning
from earsight_server.errors import BadInput
from earsight_server.media.picture import Picture
from earsight_server.pipeline.view import CLEAR, View


def require_question(question: str) -> None:
    if len(question) > MAX_QUESTION_LENGTH:
        raise BadInput(f"a question may have at most {MAX_QUESTION_LENGTH} characters")


@dataclass(frozen=True)
class Inquiry:
    picture: Picture | None
    question: str = ""
    detail: bool = False
    brief: bool = False


@dataclass(frozen=True)
class PreparedInquiry:
    """An inquiry's picture, scaled before its turn with the VLM comes."""

    inquiry: Inquiry
    condition: str
    tiles: list[np.ndarray]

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
