"""Scores what was read against the words that a picture holds, in any order."""

import re
from collections import Counter
from collections.abc import Iterable


def _words(text: str) -> Counter[str]:
    """Without case or punctuation, which a voice does not say."""
    return Counter(filter(None, (re.sub(r"\W", "", word.upper()) for word in text.split())))


def reading_scores(pairs: Iterable[tuple[str, str]]) -> dict[str, float]:
    """Takes what was read and what is printed, for each picture."""
    counts = [(_words(read), _words(printed)) for read, printed in pairs]
    right = sum((read & printed).total() for read, printed in counts)
    said, printed = (sum(each[side].total() for each in counts) for side in (0, 1))
    return {
        "pictures": len(counts),
        "words_read": round(right / max(printed, 1), 3),
        "said_right": round(right / max(said, 1), 3),
    }
