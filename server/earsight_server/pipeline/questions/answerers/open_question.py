"""Lets the VLM answer in its own words, for as long as it is sure of them."""

from collections.abc import Iterator
from contextlib import closing

from earsight_server.pipeline.questions.inquiry import PreparedInquiry
from earsight_server.pipeline.questions.intents import Intent
from earsight_server.pipeline.questions.prose import Prose

from .answerer import CANNOT_TELL, Reply, VlmAnswerer
from .checked_prose import CheckedProse


class OpenQuestion(VlmAnswerer):
    intent, takes_tiles = Intent.OPEN, True

    def replies(self, asked: PreparedInquiry) -> Iterator[Reply]:
        with closing(CheckedProse(self, asked)) as told:
            seen = yield from self.look(asked)
            yield from told.write(seen, asked.inquiry.question, Prose(2, True, self.tuning.wording))
        yield Reply(told.text) if told.text else CANNOT_TELL
