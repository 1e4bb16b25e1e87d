"""The interface between the question track and whatever answers one intent."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cache
from typing import ClassVar

from earsight_server.inference.discovery import implementations
from earsight_server.pipeline.questions.chat import Chat
from earsight_server.pipeline.questions.inquiry import PreparedInquiry
from earsight_server.pipeline.questions.intents import Intent

CANNOT_TELL = "I can't tell."


class Answerer(ABC):
    intent: ClassVar[Intent]
    needs_view: ClassVar[bool] = True  # Otherwise it is run at once, and not on the VLM's thread.

    def __init__(self, chat: Chat) -> None:
        self.chat = chat

    @abstractmethod
    def words(self, asked: PreparedInquiry) -> Iterator[str]:
        """All the words so far, after each piece of work, whether or not there are new ones."""


@cache
def answerer_for(intent: Intent) -> type[Answerer]:
    return next(each for each in implementations(Answerer, __package__) if each.intent == intent)
