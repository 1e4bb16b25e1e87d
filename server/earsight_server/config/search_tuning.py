"""The thresholds of a search of the stored events. They were set on MSR-VTT's validation videos."""

from dataclasses import dataclass


@dataclass(frozen=True)
class SearchTuning:
    # A picture shows a sentence if its log odds reach this, and those of every name in the
    # vocabulary. A name may fall short of the best one, as a thing can be a small part of a view.
    least_look: float = -9.0
    name_slack: float = 1.5
    least_name_look: float = -8.0
    least_meaning: float = 0.7  # The cosine at which a caption or speech means the query.
    # The cosine at which a word may stand for its wider kind, as "kitten" does for "cat".
    least_kinship: float = 0.75
    least_sound: float = 0.6  # And at which a query may mean the sound whose name is nearest.
    # What the rank adds to the picture's log odds.
    rival_weight: float = -0.3  # Some pictures fit all words well.
    meaning_weight: float = 4.0
    words_bonus: float = 6.0
    unseen_look: float = -2.0  # What an event has in place of both, if it has no picture.
