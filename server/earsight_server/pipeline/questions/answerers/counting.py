"""Answers "How many people are there?"."""

from earsight_protos import earsight_pb2 as pb
from earsight_server.pipeline.grounding.evidence import Finding
from earsight_server.pipeline.grounding.weighing import Verdict
from earsight_server.pipeline.questions.intents import Intent

from .answerer import CANNOT_TELL, Reply
from .grounded import GroundedAnswerer, in_words, none_seen, reply

MOST_EXACT = 5  # In a larger group, some hide others.


class Counting(GroundedAnswerer):
    intent = Intent.COUNT

    @staticmethod
    def tell(finding: Finding) -> Reply:
        noun, number = finding.noun, len(finding.objects)
        if finding.verdict == Verdict.UNSURE:
            return CANNOT_TELL
        if finding.verdict == Verdict.ABSENT:
            return reply(none_seen(finding), finding)
        if not number:
            return Reply(f"I see {noun.one}, but I can't tell how many.", pb.OUTCOME_UNSURE)
        hedge = "at least " if finding.maybe_more else "about " if number > MOST_EXACT else ""
        things = noun.name if number == 1 else noun.many
        return reply(f"I see {hedge}{in_words(number)} {things}.", finding)
