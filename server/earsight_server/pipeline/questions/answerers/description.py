"""Describes the view. It opens with the caption, which is truer than the stock model's own."""

from collections.abc import Iterator

from earsight_server.pipeline.questions.inquiry import PreparedInquiry
from earsight_server.pipeline.questions.intents import Intent
from earsight_server.pipeline.questions.reply import Prose

from .answerer import Answerer


class Description(Answerer):
    intent = Intent.DESCRIPTION

    def words(self, asked: PreparedInquiry) -> Iterator[str]:
        text, image = self.chat.caption(asked)
        yield (caption := text)
        if asked.inquiry.brief:
            return
        prose = Prose(2, False, self.chat.tuning)
        for more in self.chat.write([image], "Describe this image.", prose, caption):
            yield (text := f"{caption} {more}".strip())
        if asked.tiles:
            seen = yield from self.chat.look(asked, text)
            for more in self.chat.read(seen):
                yield f"{text} {more}".strip()
