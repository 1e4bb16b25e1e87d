"""Answers one question, by the answerer of its intent."""

from collections.abc import Callable, Generator
from dataclasses import replace
from functools import partial
from typing import Any

from earsight_protos import earsight_pb2 as pb
from earsight_protos.statuses import MEANINGS, Code
from earsight_server.config.tuning import TUNING, Tuning
from earsight_server.errors import MissingModel
from earsight_server.inference.sentence import as_sentence
from earsight_server.inference.vlm.shared import SharedVlm
from earsight_server.pipeline.view import CLEAR
from earsight_server.runtime.engine import Engine
from earsight_server.runtime.scheduler import Asker

from .answerers.answerer import Reply, answerer_for
from .inquiry import Inquiry, PreparedInquiry
from .intents import intent_of
from .targets import target_of

UNANSWERED = Reply("", pb.OUTCOME_UNSURE)


class WantsStill(Exception):
    """The asker has offered a still, and the question needs one."""


def answer(
    engine: Engine,
    inquiry: Inquiry,
    asker: Asker,
    wanted: Callable[[], bool] = lambda: True,
    on_words: Callable[[Reply], object] | None = None,
    tuning: Tuning = TUNING,
) -> tuple[Reply, str]:
    """Blocks, and returns the whole reply and the view's condition. It gives up with what it has
    as soon as it is no longer wanted."""
    prepared = partial(PreparedInquiry.of, inquiry, engine.model(SharedVlm).stock, tuning.view)

    def steps() -> Generator[None, None, Reply]:
        told, replies = UNANSWERED, answerer.replies(asked)
        while wanted() and (reply := next(replies, None)):
            if reply.text != told.text and on_words:
                on_words(reply)
            told = reply
            yield
        return told

    try:
        intent = intent_of(engine, inquiry.question, tuning.questions)
        answerer = answerer_for(intent)(engine, tuning)
        if answerer.wants_still and inquiry.offers_still:
            raise WantsStill
        asked = replace(prepared(answerer.takes_tiles), target=target_of(inquiry.question, intent))
        if answerer.needs_view and asked.condition != CLEAR:
            reply = _unusable(asked.condition)
        elif answerer.runner:
            reply = answerer.runner.submit_steps(steps(), asker).result()
        else:
            *_, reply = answerer.replies(asked)
    except MissingModel as missing:
        return Reply(as_sentence(str(missing)), pb.OUTCOME_DECLINED), prepared(False).condition
    return reply, asked.condition


def _unusable(condition: str) -> Reply:
    text = "There is no picture." if condition == Code.NO_PICTURE else MEANINGS[condition].text
    return Reply(text, pb.OUTCOME_UNUSABLE)


def reply_fields(reply: Reply) -> dict[str, Any]:
    """As an Answer and a DescribeResponse both have them."""
    return reply._asdict() | {"boxes": [box.message() for box in reply.boxes]}
