"""Weighs what the two witnesses have said. Plain policy."""

import math
from collections.abc import Sequence
from enum import Enum

from earsight_server.config.grounding_tuning import GroundingTuning
from earsight_server.inference.detector import Detection

from .nouns import Noun
from .opinion import Opinion
from .vocabulary import PERSON

SUREST = 0.995  # The detector is no more often right above this.


class Verdict(Enum):
    PRESENT = "present"
    ABSENT = "absent"
    UNSURE = "unsure"

    @classmethod
    def of(cls, level: float, limits: tuple[float, float]) -> "Verdict":
        absent_below, present_from = limits
        if level >= present_from:
            return cls.PRESENT
        return cls.ABSENT if level < absent_below else cls.UNSURE


def weigh_box(noun: Noun, seen: Detection, opinion: Opinion, tuning: GroundingTuning) -> Verdict:
    """Whether a box with one of the noun's labels shows such a thing."""
    names = {*noun.labels, *noun.names}
    # A person's crop is often named for what they hold or ride.
    if seen.label != PERSON and opinion.lead(names) < -tuning.denied_beyond:
        return Verdict.ABSENT
    score = min(seen.score, SUREST)
    odds = tuning.offset + tuning.detector_weight * math.log(score / (1 - score))
    odds += tuning.prominence_weight * opinion.prominence(names)
    label = Verdict.of(odds, tuning.box_odds)
    if noun.exact or label == Verdict.ABSENT:
        return label
    kind = Verdict.of(opinion.logits[noun.name] - opinion.logits[seen.label], tuning.kind_lead)
    return label if kind == Verdict.PRESENT else kind


def weigh_part(noun: Noun, opinion: Opinion) -> float:
    """The noun's prominence in a part of the view. Any car makes "red car" prominent, so a kind
    must also fit as well as its label."""
    level = opinion.prominence(noun.names)
    return -math.inf if noun.labels and level < opinion.prominence(noun.labels) else level


def countable(boxes: Sequence[Detection], tuning: GroundingTuning) -> list[Detection]:
    """Of boxes that are sorted by score, those that are likely to be objects of their own. The
    detector often gives an arm or a head a box beside the whole person's."""
    kept: list[Detection] = []
    for each in boxes:
        slight = each.box.area < tuning.tiny_area or any(
            each.box.overlap_of_smaller(other.box) > tuning.within_share for other in kept
        )
        if each.score >= (tuning.counted_if_slight if slight else tuning.counted):
            kept.append(each)
    return kept
