"""Answers one stream's requests to describe or to explain, without holding its media up."""

import threading
from collections.abc import Callable, Generator
from functools import partial

from earsight_protos.earsight_pb2 import Answer, Ask

from .answers import Inquiry, Subject, require_question
from .engine import Engine
from .errors import BadInput
from .lane import Lane
from .outlet import Outlet
from .scheduler import Asker
from .sentence import as_sentence
from .stills import still

MAX_WAITING = 1024  # All but the newest are answered at once, with nothing.


def answer(
    engine: Engine,
    inquiry: Inquiry,
    asker: Asker,
    on_words: Callable[[str], object],
    wanted: Callable[[], bool],
) -> tuple[str, str]:
    """Blocks, and returns the whole text and the view's condition. It gives up with what it
    has as soon as it is no longer wanted."""
    subject = Subject.of(inquiry, engine.answers.stock)

    def write() -> Generator[None, None, str]:
        told, words = "", engine.answers.words(subject)
        while wanted() and (text := next(words, None)) is not None:
            if text != told:
                on_words(told := text)
            yield
        return told

    text = subject.excuse or engine.captions.submit_steps(write(), asker).result()
    return text, subject.condition


class Asking:
    def __init__(self, engine: Engine, outlet: Outlet, asker: Asker) -> None:
        self._engine, self._outlet, self._asker = engine, outlet, asker
        self._lane: Lane | None = None  # Most streams never ask.
        self._superseded = threading.Event()
        self._stills: dict[threading.Event, bytes] = {}  # Only the newest is held.

    def add(self, ask: Ask) -> None:
        require_question(ask.question)
        present, live = self._outlet.present, self._outlet.live
        picture = present.fresh_picture() if live else present.picture
        self._lane = self._lane or Lane(live, MAX_WAITING, lambda: None)
        self._superseded.set()
        self._superseded = superseded = threading.Event()
        self._stills = {superseded: ask.still}
        reply = Answer(id=ask.id, start=present.position)
        self._lane.add(partial(self._answer, reply, Inquiry(picture, ask.question), superseded))

    def drain(self) -> None:
        if self._lane:
            self._lane.drain()

    def abandon(self) -> None:
        self._superseded.set()
        if self._lane:
            self._lane.abandon()

    def _answer(self, reply: Answer, inquiry: Inquiry, superseded: threading.Event) -> None:
        def tell(text: str, final: bool = False) -> None:
            self._outlet.emit(Answer(id=reply.id, start=reply.start, text=text, final=final))

        # The VLM's thread must never wait for a client, as it would for a file's unread events.
        words: list[str] = []
        on_words = tell if self._outlet.live else words.append
        try:
            if data := self._stills.pop(superseded, b""):
                inquiry = Inquiry(still(data), inquiry.question, detail=True)
            text = ""
            if not superseded.is_set():
                text, _ = answer(
                    self._engine, inquiry, self._asker, on_words, lambda: not superseded.is_set()
                )
        except BadInput as error:  # A wearer must not lose the stream to one bad photograph.
            text = as_sentence(str(error))
        for each in words:
            tell(each)
        tell(text, final=True)
