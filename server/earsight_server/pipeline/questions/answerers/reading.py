"""Reads the print in view."""

from collections.abc import Iterator

from earsight_server.pipeline.questions.inquiry import PreparedInquiry
from earsight_server.pipeline.questions.intents import Intent

from .answerer import Answerer


class Reading(Answerer):
    intent = Intent.READING

    def words(self, asked: PreparedInquiry) -> Iterator[str]:
        seen, text = (yield from self.chat.look(asked)), ""
        for text in self.chat.read(seen):
            yield text
        yield text or "I can't make out any text."
