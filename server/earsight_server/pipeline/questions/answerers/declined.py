"""What is never answered."""

from collections.abc import Iterator

from earsight_protos import earsight_pb2 as pb
from earsight_server.pipeline.questions.inquiry import PreparedInquiry
from earsight_server.pipeline.questions.intents import Intent

from .answerer import Answerer, Reply


class Safety(Answerer):
    intent, needs_view = Intent.SAFETY, False

    def replies(self, asked: PreparedInquiry) -> Iterator[Reply]:
        yield Reply("I can't judge what is safe.", pb.OUTCOME_DECLINED)


class Unknowable(Answerer):
    intent, needs_view = Intent.UNKNOWABLE, False

    def replies(self, asked: PreparedInquiry) -> Iterator[Reply]:
        yield Reply("I can't tell that by looking.", pb.OUTCOME_DECLINED)


class Unclear(Answerer):
    intent, needs_view = Intent.UNCLEAR, False

    def replies(self, asked: PreparedInquiry) -> Iterator[Reply]:
        yield Reply("I didn't understand. Ask in other words.", pb.OUTCOME_UNSURE)
