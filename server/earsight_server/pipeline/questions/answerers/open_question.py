"""Lets the VLM answer in its own words, for as long as it is sure of them."""

import re
from collections.abc import Iterator

from earsight_server.pipeline.questions.inquiry import PreparedInquiry
from earsight_server.pipeline.questions.intents import Intent
from earsight_server.pipeline.questions.prose import Prose

from .answerer import CANNOT_TELL, Reply, VlmAnswerer

VERDICT = re.compile(r"\W*(yes|no|yeah|nope|sure|ok|okay|true|false)\b", re.IGNORECASE)


class OpenQuestion(VlmAnswerer):
    intent = Intent.OPEN

    def replies(self, asked: PreparedInquiry) -> Iterator[Reply]:
        seen, told = (yield from self.look(asked)), ""
        for text in self.chat.write(seen, asked.inquiry.question, Prose(2, True, self.chat.tuning)):
            if VERDICT.match(text):  # It has not been weighed against a blank picture.
                break
            yield Reply(told := text)
        yield Reply(told) if told else CANNOT_TELL
