"""Says from the caption whether anyone is there. Asked outright, the VLM always finds someone."""

from collections.abc import Iterator

from earsight_server.inference.sentence import is_peopled
from earsight_server.pipeline.questions.inquiry import PreparedInquiry
from earsight_server.pipeline.questions.intents import Intent

from .answerer import Answerer


class People(Answerer):
    intent = Intent.PEOPLE

    def words(self, asked: PreparedInquiry) -> Iterator[str]:
        caption, _ = self.chat.caption(asked)
        yield f"Yes. {caption}" if is_peopled(caption) else f"I see nobody. {caption}"
