"""Describes the view. It opens with the caption, which is truer than the stock model's own."""

from collections.abc import Iterator
from contextlib import closing

from earsight_protos import earsight_pb2 as pb
from earsight_server.inference.text_reader import TextReader
from earsight_server.pipeline.grounding.checking.check import NOTHING_CLEAR
from earsight_server.pipeline.questions.inquiry import PreparedInquiry
from earsight_server.pipeline.questions.intents import Intent
from earsight_server.pipeline.questions.printed.page import Page
from earsight_server.pipeline.questions.prose import Prose

from .answerer import Reply, VlmAnswerer
from .checked_prose import CheckedProse


class Description(VlmAnswerer):
    intent = Intent.DESCRIPTION

    def replies(self, asked: PreparedInquiry) -> Iterator[Reply]:
        with closing(CheckedProse(self, asked)) as told:
            caption, image = self.chat.caption(asked)
            yield from told.begin_with(caption)
            is_clear = told.text != NOTHING_CLEAR
            if is_clear and not asked.inquiry.brief:
                prose = Prose(2, False, self.tuning.wording)
                yield from told.write([image], "Describe this image.", prose)
        yield (seen := Reply(told.text, pb.OUTCOME_ANSWERED if is_clear else pb.OUTCOME_UNSURE))
        if asked.inquiry.detail and asked.inquiry.picture and not asked.inquiry.brief:
            page = Page(self.engine.model(TextReader), asked.inquiry.picture, self.tuning.print)
            for _ in page.read():
                yield Reply(f"{told.text} It says: {page.text}") if page.text else seen
