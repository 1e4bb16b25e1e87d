"""Tells when two captions say the same thing."""

import re

ARTICLES = ("a", "an", "the")
STEM_LETTERS = 5


def gist(text: str) -> tuple[str, ...]:
    """Alike for captions that differ only in articles and word endings."""
    words = re.findall(r"\w+", text.lower())
    return tuple(word[:STEM_LETTERS] for word in words if word not in ARTICLES)
