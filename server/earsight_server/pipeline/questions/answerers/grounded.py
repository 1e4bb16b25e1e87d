"""What the answers about a named thing share: they say only what the two witnesses bear out."""

from abc import abstractmethod
from collections.abc import Iterator

from earsight_protos import earsight_pb2 as pb
from earsight_server.config.grounding_tuning import GroundingTuning
from earsight_server.pipeline.grounding.evidence import Evidence, Finding
from earsight_server.pipeline.grounding.nouns import read_noun
from earsight_server.pipeline.grounding.sides import Side, side_of
from earsight_server.pipeline.grounding.vocabulary import PERSON
from earsight_server.pipeline.grounding.weighing import Verdict
from earsight_server.pipeline.questions.inquiry import PreparedInquiry
from earsight_server.runtime.scheduler import Priority

from .answerer import Answerer, Reply

PLACES = {Side.LEFT: "on your left", Side.AHEAD: "ahead", Side.RIGHT: "on your right"}
OUTCOMES = {
    Verdict.PRESENT: pb.OUTCOME_ANSWERED,
    Verdict.ABSENT: pb.OUTCOME_ABSENT,
    Verdict.UNSURE: pb.OUTCOME_UNSURE,
}
NUMBERS = ("no", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")


class GroundedAnswerer(Answerer):
    def replies(self, asked: PreparedInquiry) -> Iterator[Reply]:
        if not (asked.inquiry.picture and read_noun(asked.target).name):
            yield Reply("Say what I should look for.", pb.OUTCOME_UNSURE)
            return
        tuning = self.thresholds(self.tuning.grounding)
        evidence = Evidence(self.engine, asked.inquiry.picture, Priority.LIVE, tuning=tuning)
        yield self.tell(evidence.find(asked.target))

    @staticmethod
    def thresholds(usual: GroundingTuning) -> GroundingTuning:
        return usual

    @staticmethod
    @abstractmethod
    def tell(finding: Finding) -> Reply: ...


def reply(text: str, finding: Finding) -> Reply:
    return Reply(text, OUTCOMES[finding.verdict], [each.box for each in finding.objects])


def sighting(finding: Finding) -> str:
    noun, sides = finding.noun, {side_of(each.box) for each in finding.objects}
    seen = noun.many if len(finding.objects) > 1 else noun.one
    place = f" {PLACES[sides.pop()]}" if len(sides) == 1 else ""
    return f"I see {seen}{place}."


def none_seen(finding: Finding) -> str:
    """Never "there is none": it may lie outside the view."""
    noun = finding.noun
    return "I see nobody." if noun.name == PERSON else f"I don't see {noun.one}."


def in_words(number: int) -> str:
    return NUMBERS[number] if number < len(NUMBERS) else str(number)
