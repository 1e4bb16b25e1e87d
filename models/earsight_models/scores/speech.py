"""The word error rate: the fewest words to change, add and drop, as a share of those spoken."""

from collections.abc import Sequence

import numpy as np


def edit_distance(written: Sequence[str], spoken: Sequence[str]) -> int:
    words, steps = np.array(spoken, str), np.arange(len(spoken) + 1)
    row = steps
    for word in written:
        row = np.r_[row[0] + 1, np.minimum(row[1:] + 1, row[:-1] + (words != word))]
        row = np.minimum.accumulate(row - steps) + steps
    return int(row[-1])


def word_errors(written: str, spoken: str, english: bool) -> float:
    """After Whisper's own normaliser, so that "Mr." is "mister", and "forty" is "40"."""
    from transformers.models.whisper import english_normalizer as rules  # It takes seconds.

    normalised = rules.EnglishTextNormalizer({}) if english else rules.BasicTextNormalizer()
    actual, expected = (normalised(text).split() for text in (written, spoken))
    return round(edit_distance(actual, expected) / max(len(expected), 1), 4)
