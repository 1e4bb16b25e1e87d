"""What is never answered."""

from collections.abc import Iterator

from earsight_server.pipeline.questions.inquiry import PreparedInquiry
from earsight_server.pipeline.questions.intents import Intent

from .answerer import CANNOT_TELL, Answerer


class Safety(Answerer):
    intent, needs_view = Intent.SAFETY, False

    def words(self, asked: PreparedInquiry) -> Iterator[str]:
        yield "I can't judge what is safe."


class Unknowable(Answerer):
    intent = Intent.UNKNOWABLE

    def words(self, asked: PreparedInquiry) -> Iterator[str]:
        yield CANNOT_TELL
