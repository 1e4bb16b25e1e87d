"""Answers one stream's requests to describe or to explain, without holding its media up."""

import math
import threading
from functools import partial

from earsight_protos.earsight_pb2 import Answer, Ask
from earsight_server.errors import BadInput
from earsight_server.inference.sentence import as_sentence
from earsight_server.media.stills import still
from earsight_server.pipeline.state import MAX_PICTURE_AGE
from earsight_server.pipeline.track import StreamContext
from earsight_server.pipeline.worker import Worker

from .answering import answer
from .inquiry import Inquiry, require_question

MAX_WAITING = 1024  # All but the newest are answered at once, with nothing.


class QuestionTrack:
    def __init__(self, context: StreamContext) -> None:
        self._engine, self._emitter, self._asker = context.engine, context.emitter, context.asker
        self._tuning = context.tuning
        self._state, self._worker = context.state, Worker(context.live, MAX_WAITING)
        self._superseded = threading.Event()
        self._stills: dict[threading.Event, bytes] = {}  # Only the newest is held.

    def add(self, ask: Ask) -> None:
        require_question(ask.question)
        picture = self._state.picture.get(MAX_PICTURE_AGE if self._emitter.live else math.inf)
        self._superseded.set()
        self._superseded = superseded = threading.Event()
        self._stills = {superseded: ask.still}
        reply = Answer(id=ask.id, start=self._state.clock.position)
        self._worker.add(partial(self._answer, reply, Inquiry(picture, ask.question), superseded))

    def finish(self) -> None:
        self._worker.drain()

    def abandon(self) -> None:
        self._superseded.set()
        self._worker.abandon()

    def _answer(self, reply: Answer, inquiry: Inquiry, superseded: threading.Event) -> None:
        def tell(text: str, final: bool = False) -> None:
            self._emitter.emit(Answer(id=reply.id, start=reply.start, text=text, final=final))

        # The VLM's thread must never wait for a client, as it would for a file's unread events.
        words: list[str] = []
        on_words = tell if self._emitter.live else words.append
        try:
            if data := self._stills.pop(superseded, b""):
                inquiry = Inquiry(still(data), inquiry.question, detail=True)
            text = ""
            if not superseded.is_set():
                text, _ = answer(
                    self._engine,
                    inquiry,
                    self._asker,
                    lambda: not superseded.is_set(),
                    on_words,
                    self._tuning,
                )
        except BadInput as error:  # A wearer must not lose the stream to one bad photograph.
            text = as_sentence(str(error))
        for each in words:
            tell(each)
        tell(text, final=True)
