"""Answers one stream's requests to describe or to explain, without holding its media up."""

import math
import threading
from dataclasses import replace
from functools import partial
from typing import Any

from earsight_protos import earsight_pb2 as pb
from earsight_protos.statuses import Code
from earsight_server.errors import BadInput
from earsight_server.inference.sentence import as_sentence
from earsight_server.media.decode import TimedFrame
from earsight_server.media.picture import Picture
from earsight_server.media.stills import still
from earsight_server.pipeline.grounding.evidence import WITNESS_ROLES, Evidence
from earsight_server.pipeline.grounding.weighing import Verdict
from earsight_server.pipeline.state import MAX_PICTURE_AGE
from earsight_server.pipeline.track import StreamContext
from earsight_server.pipeline.view import CLEAR, View
from earsight_server.pipeline.worker import Worker

from .answerers.answerer import Reply
from .answerers.grounded import sighting
from .answering import UNANSWERED, WantsStill, answer, reply_fields
from .inquiry import Inquiry, Past, require_question
from .lookout import Lookout

MAX_WAITING = 1024  # All but the newest are answered at once, with nothing.


class QuestionTrack:
    """It takes the frames too, after the video track, to look out for what it has been asked to."""

    def __init__(self, context: StreamContext) -> None:
        self._context, self._emitter, self._state = context, context.emitter, context.state
        self._lookout = Lookout(context.config.looking_for)
        for role in WITNESS_ROLES if self._lookout.targets else ():
            context.engine.bundle.require(role)
        self._worker = Worker(context.live, MAX_WAITING)
        self._superseded = threading.Event()
        self._stills: dict[threading.Event, bytes] = {}  # Only the newest is held.
        self._looking = Worker(context.live, 1, lambda: None)
        self._look_due = 0.0
        self._looked: tuple[View, list[str]] | None = None

    def add(self, item: pb.Ask | TimedFrame) -> None:
        if isinstance(item, pb.Ask):
            self._ask(item)
        elif item.time >= self._look_due and self._lookout.targets and (picture := self._picture()):
            self._look_due = item.time + self._context.tuning.questions.lookout_seconds
            self._looking.add(partial(self._look, item.time, picture))

    def finish(self) -> None:
        self._worker.drain()
        self._looking.drain()

    def abandon(self) -> None:
        self._superseded.set()
        self._worker.abandon()
        self._looking.abandon()

    def _picture(self) -> Picture | None:
        return self._state.picture.get(MAX_PICTURE_AGE if self._context.live else math.inf)

    def _ask(self, ask: pb.Ask) -> None:
        require_question(ask.question)
        self._superseded.set()
        self._superseded = superseded = threading.Event()
        self._stills = {superseded: ask.still}
        past = Past.of(self._emitter, self._state)
        inquiry = Inquiry(
            self._picture(),
            ask.question,
            past=past,
            lookout=self._lookout,
            offers_still=ask.offers_still and not ask.still,
        )
        self._worker.add(partial(self._answer, ask.id, past.now, inquiry, superseded))

    def _answer(self, id: int, start: float, inquiry: Inquiry, superseded: threading.Event) -> None:
        def tell(reply: Reply, **more: Any) -> None:
            self._emitter.emit(pb.Answer(id=id, start=start, **reply_fields(reply), **more))

        def wanted() -> bool:
            return not superseded.is_set()

        # A model's thread must never wait for a client, as it would for a file's unread events.
        earlier: list[Reply] = []
        context, reply, wants_still = self._context, UNANSWERED, False
        on_words = tell if context.live else earlier.append
        try:
            if data := self._stills.pop(superseded, b""):
                inquiry = replace(inquiry, picture=still(data), detail=True)
            if wanted():
                reply, _ = answer(
                    context.engine, inquiry, context.asker, wanted, on_words, context.tuning
                )
        except WantsStill:
            wants_still = True
        except BadInput as error:  # A wearer must not lose the stream to one bad photograph.
            reply = Reply(as_sentence(str(error)), pb.OUTCOME_UNUSABLE)
        for each in earlier:
            tell(each)
        tell(reply, final=True, wants_still=wants_still, looking_for=self._lookout.targets)

    def _look(self, time: float, picture: Picture) -> None:
        context, targets = self._context, self._lookout.targets
        view = View.of(picture, context.tuning.view)
        seen_before = (
            self._looked and self._looked[1] == targets and not view.differs_from(self._looked[0])
        )
        if view.condition != CLEAR or seen_before:
            return
        self._looked = view, targets
        charge, tuning = self._state.usage.charge, context.tuning.grounding
        evidence = Evidence(context.engine, picture, context.priority, charge, tuning)
        for target in targets:
            finding = evidence.find(target)
            if finding.verdict == Verdict.PRESENT and self._lookout.remove(target):
                text, rest = sighting(finding), self._lookout.targets
                self._emitter.emit(
                    pb.Status(start=time, code=Code.FOUND, text=text, looking_for=rest)
                )
