"""Answers "Where is the door?", as the wearer faces."""

from collections import Counter

from earsight_server.config.grounding_tuning import GroundingTuning
from earsight_server.pipeline.grounding.evidence import Finding
from earsight_server.pipeline.grounding.sides import Side, side_of
from earsight_server.pipeline.grounding.vocabulary import listed
from earsight_server.pipeline.grounding.weighing import Verdict
from earsight_server.pipeline.questions.intents import Intent

from .answerer import CANNOT_TELL, Reply
from .grounded import PLACES, GroundedAnswerer, in_words, none_seen, reply


class Location(GroundedAnswerer):
    intent = Intent.LOCATION

    @staticmethod
    def thresholds(usual: GroundingTuning) -> GroundingTuning:
        return usual.expecting()

    @staticmethod
    def tell(finding: Finding) -> Reply:
        if finding.verdict == Verdict.ABSENT:
            return reply(none_seen(finding), finding)
        if finding.verdict == Verdict.UNSURE or not finding.place:
            return CANNOT_TELL
        sides = Counter(side_of(each.box) for each in finding.objects)
        if len(sides) > 1:
            places = listed(f"{in_words(sides[s])} {PLACES[s]}" for s in Side if s in sides)
            return reply(f"{places}.".capitalize(), finding)
        return reply(f"{PLACES[side_of(finding.place)]}.".capitalize(), finding)
