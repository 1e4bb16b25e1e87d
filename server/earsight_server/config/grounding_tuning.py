"""The thresholds at which the detector and the image-text model are believed."""

from dataclasses import dataclass


@dataclass(frozen=True)
class GroundingTuning:
    # The detector's chance:
    candidate: float = 0.3  # Below this, a box gets no second opinion.
    sure: float = 0.9  # From this, a box counts unless the second opinion denies it.
    second_opinions: int = 3  # The most boxes that get one, for one noun.
    # A crop shows this many times its box's width and height, and at least this share of the view.
    margin: float = 1.3
    least_crop: float = 0.15
    # How far a noun's log odds may lie below those of the name that fits best:
    agrees_within: float = 2.0
    denies_beyond: float = 7.0
    present_within: float = 1.0  # In a part of the view, where there is no box.
    absent_beyond: float = 3.5
