"""Describes the view. It opens with the caption, which is truer than the stock model's own."""

from collections.abc import Iterator

from earsight_server.inference.text_reader import TextReader
from earsight_server.pipeline.questions.inquiry import PreparedInquiry
from earsight_server.pipeline.questions.intents import Intent
from earsight_server.pipeline.questions.printed.page import Page
from earsight_server.pipeline.questions.prose import Prose

from .answerer import Reply, VlmAnswerer


class Description(VlmAnswerer):
    intent = Intent.DESCRIPTION

    def replies(self, asked: PreparedInquiry) -> Iterator[Reply]:
        text, image = self.chat.caption(asked)
        yield Reply(caption := text)
        if asked.inquiry.brief:
            return
        prose = Prose(2, False, self.tuning.wording)
        for more in self.chat.write([image], "Describe this image.", prose, caption):
            yield Reply(text := f"{caption} {more}".strip())
        if asked.inquiry.detail and asked.inquiry.picture:
            page = Page(self.engine.model(TextReader), asked.inquiry.picture, self.tuning.print)
            for _ in page.read():
                yield Reply(f"{text} It says: {page.text}" if page.text else text)
