"""Answers "Is there a door?"."""

from earsight_server.pipeline.grounding.evidence import Finding
from earsight_server.pipeline.grounding.weighing import Verdict
from earsight_server.pipeline.questions.intents import Intent

from .answerer import CANNOT_TELL, Reply
from .grounded import GroundedAnswerer, none_seen, reply, sighting


class Presence(GroundedAnswerer):
    intent = Intent.PRESENCE

    @staticmethod
    def tell(finding: Finding) -> Reply:
        if finding.verdict == Verdict.UNSURE:
            return CANNOT_TELL
        if finding.verdict == Verdict.ABSENT:
            return reply(f"No. {none_seen(finding)}", finding)
        return reply(f"Yes. {sighting(finding)}", finding)
