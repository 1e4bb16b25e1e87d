"""The thresholds at which a caption's words count as borne out.

A name lies "within" so much if its log odds are no further below those of the name that fits best.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class BoxLimits:
    candidate: float  # Below this chance from the detector, a box counts for nothing.
    sure: float  # From this, it needs no second opinion.
    box_within: float


@dataclass(frozen=True)
class WordLimits:
    """A word's doubt is its rank in the whole view, over the square of its writer's chance."""

    noun_doubt: float = 150.0  # Above this, it is cut.
    place_doubt: float = 400.0
    action_doubt: float = 100.0
    subject_doubt: float = 1000.0  # The whole sentence goes with a subject.
    # Up to these, the detector need not be asked.
    thing_doubt: float = 10.0
    person_doubt: float = 25.0
    sure_rank: int = 3  # A word that ranks so well is no guess,
    sure_chance: float = 0.75  # nor is one that was written so surely.
    unknown_rank: int = 4  # For a word that is not listed, or names something small.
    unknown_chance: float = 0.74  # For a captioner that tells none.


@dataclass(frozen=True)
class CheckTuning:
    """The captioner is one witness already, so these are milder than those for an answer."""

    words: WordLimits = WordLimits()
    things: BoxLimits = BoxLimits(candidate=0.15, sure=0.5, box_within=3.0)
    people: BoxLimits = BoxLimits(candidate=0.4, sure=0.9, box_within=5.0)
    # Where there is no such box:
    floor_within: float = 4.0  # For a person, in the lower half of the view.
    floor_prominence: float = 3.7  # Where nothing shows, every name is about as good as the best.
    view_within: float = 0.7  # For a thing that the detector could have found.
    unboxed_within: float = 5.0  # For one that it could not. A small thing is never the best name.
    harm_lead: float = 2.0  # Violence, injury, fire or a weapon must beat every other name by this.
    unchanged_within: float = 1.0  # The log odds of a thing that has neither come nor gone.
    # For a caption that is made from the witnesses alone, a box:
    plain_sure: float = 0.95
    plain_area: float = 0.02  # As a share of the view.
    plain_within: float = 0.5
    plain_boxes: int = 2  # The most that get a second opinion.
    # or else the log odds of the whole view's best name:
    thing_above: float = -4.0
    scenery_above: float = -6.5
    lexicon_above: float = -5.6  # Failing those, among all of its nouns.
