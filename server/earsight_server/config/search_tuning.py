"""The thresholds of a search of the stored events. They were set on MSR-VTT's validation videos."""

from dataclasses import dataclass


@dataclass(frozen=True)
class SearchTuning:
    # A picture shows the query if its log odds reach `least_look`, and come within `look_slack` of
    # the best name in the vocabulary. It is enough for a sentence that means much the same.
    least_look: float = -9.0
    look_slack: float = 1.0
    least_meaning: float = 0.7  # A cosine.
    # The cosine at which a word may stand for its wider kind, as "kitten" does for "cat".
    least_kinship: float = 0.75
    least_sound: float = 0.5  # And at which a query may mean the sound whose name is nearest.
    # What the rank adds to the picture's log odds.
    meaning_weight: float = 6.0
    words_bonus: float = 6.0
    unseen_look: float = -3.0  # The log odds of an event that has no picture.
