"""The thresholds at which a caption's words count as borne out."""

from dataclasses import dataclass


@dataclass(frozen=True)
class CheckTuning:
    """The captioner is one witness already, so these are milder than those for an answer."""

    # The detector's chance:
    sure: float = 0.8  # From this, a thing needs no second opinion.
    candidate: float = 0.2
    # How far a name's log odds may lie below those of the name that fits best:
    box_within: float = 2.0  # In a candidate's box.
    view_within: float = 0.5  # In the whole view, where the detector could have found it.
    unboxed_within: float = 5.0  # Where it could not. A small thing is far from the best name.
    harm_lead: float = 1.0  # Violence, injury, fire or a weapon must beat every other name by this.
    # For a caption that is made from the witnesses alone:
    plain_sure: float = 0.9
    plain_boxes: int = 2  # The most that get a second opinion.
    plain_above: float = -6.0  # The log odds of the whole view's best name.
