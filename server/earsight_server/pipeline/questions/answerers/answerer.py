"""The interface between the question track and whatever answers one intent."""

from abc import ABC, abstractmethod
from collections.abc import Generator, Iterator, Sequence
from functools import cache
from typing import Any, ClassVar, NamedTuple

from earsight_protos import earsight_pb2 as pb
from earsight_server.config.tuning import Tuning
from earsight_server.inference.discovery import implementations
from earsight_server.inference.vlm.model import Image
from earsight_server.inference.vlm.shared import SharedVlm
from earsight_server.media.box import Box
from earsight_server.pipeline.questions.chat import Chat
from earsight_server.pipeline.questions.inquiry import PreparedInquiry
from earsight_server.pipeline.questions.intents import Intent
from earsight_server.runtime.engine import Engine
from earsight_server.runtime.runner import Runner


class Reply(NamedTuple):
    text: str  # All the words so far. A later reply only adds to them.
    outcome: pb.Outcome.ValueType = pb.OUTCOME_ANSWERED
    boxes: Sequence[Box] = ()


CANNOT_TELL = Reply("I can't tell.", pb.OUTCOME_UNSURE)


class Answerer(ABC):
    intent: ClassVar[Intent]
    needs_view: ClassVar[bool] = True  # If so, it is asked only about a usable picture.
    wants_still: ClassVar[bool] = False  # Whether a stream's frame is too coarse for it.
    takes_tiles: ClassVar[bool] = False  # Whether a large picture is cut up for it, on request.

    def __init__(self, engine: Engine, tuning: Tuning) -> None:
        self.engine, self.tuning = engine, tuning

    @property
    def runner(self) -> Runner[Any, Any] | None:
        """The thread on which it must run, taking turns with others. With none, it runs on the
        asker's, and submits its work to the models as a track does."""
        return None

    @abstractmethod
    def replies(self, asked: PreparedInquiry) -> Iterator[Reply]:
        """One after each piece of work, whether or not it has new words."""


class VlmAnswerer(Answerer):
    def __init__(self, engine: Engine, tuning: Tuning) -> None:
        super().__init__(engine, tuning)
        self.chat = Chat(engine.model(SharedVlm), tuning.wording)

    @property
    def runner(self) -> Runner[Any, Any]:
        return self.engine.model(SharedVlm).runner

    def look(self, asked: PreparedInquiry) -> Generator[Reply, None, list[Image]]:
        seen = []
        for image in self.chat.look(asked):
            seen.append(image)
            yield Reply("")
        return seen


@cache
def answerer_for(intent: Intent) -> type[Answerer]:
    return {each.intent: each for each in implementations(Answerer, __package__)}[intent]
