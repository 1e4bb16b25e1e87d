"""The thresholds at which the detector and the image-text model are believed."""

from dataclasses import dataclass, replace
from typing import Self


@dataclass(frozen=True)
class GroundingTuning:
    """A name's prominence in a crop is its log odds less those of the vocabulary's median name."""

    # A crop shows this many times its box's width and height, and at least this share of the view.
    margin: float = 1.3
    least_crop: float = 0.15
    # The detector's chance:
    candidate: float = 0.03  # Below this, a box gets no second opinion.
    sure_person: float = 0.9  # From this, a person needs none.
    counted: float = 0.8  # From this, further boxes of a thing that is borne out count too,
    counted_if_slight: float = 0.95  # or from this, if they are tiny or lie within another.
    tiny_area: float = 0.01
    within_share: float = 0.9
    # The most boxes that get a second opinion: for a label, and for one kind of it.
    second_opinions: int = 2
    kind_opinions: int = 6
    # The log odds that a box is right: a logistic fit to the detector's, and to the prominence.
    detector_weight: float = 0.7
    prominence_weight: float = 0.6
    offset: float = -2.6
    # These pairs are the level below which a thing is absent, and that from which it is present.
    box_odds: tuple[float, float] = (-0.5, 1.0)
    kind_lead: tuple[float, float] = (-2.5, -1.0)  # Of "woman" over "person", in a person's crop.
    part_prominence: tuple[float, float] = (3.5, 6.5)  # In a third of the view.
    faint_prominence: tuple[float, float] = (0.0, 7.0)  # The same, for a curb or a pole.
    missed_prominence: tuple[float, float] = (5.5, 8.0)  # The same, where the detector saw none.
    whole_bar: float = 1.0  # What the whole view needs beyond that, to settle a doubt.
    denied_beyond: float = 6.0  # Another name's lead that overrules the detector.
    expected_odds: float = 2.0  # Added where the asker takes it that the thing is there.

    def expecting(self) -> Self:
        """For "Where is the cup?", which is seldom asked unless there is one."""
        less = self.expected_odds / self.prominence_weight
        absent, present = self.missed_prominence
        return replace(
            self,
            offset=self.offset + self.expected_odds,
            missed_prominence=(absent, max(absent, present - less)),
        )
