"""Answers "Is there a door?"."""

from earsight_server.pipeline.grounding.evidence import Finding
from earsight_server.pipeline.grounding.sides import side_of
from earsight_server.pipeline.grounding.weighing import Verdict
from earsight_server.pipeline.questions.intents import Intent

from .answerer import CANNOT_TELL, Reply
from .grounded import PLACES, GroundedAnswerer, none_seen, reply


class Presence(GroundedAnswerer):
    intent = Intent.PRESENCE

    @staticmethod
    def tell(finding: Finding) -> Reply:
        if finding.verdict == Verdict.UNSURE:
            return CANNOT_TELL
        if finding.verdict == Verdict.ABSENT:
            return reply(f"No. {none_seen(finding)}", finding)
        noun, sides = finding.noun, {side_of(each.box) for each in finding.objects}
        seen = noun.many if len(finding.objects) > 1 else noun.one
        place = f" {PLACES[sides.pop()]}" if len(sides) == 1 else ""
        return reply(f"Yes. I see {seen}{place}.", finding)
