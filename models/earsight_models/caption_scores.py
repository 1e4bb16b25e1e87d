"""Scores captions against references."""

import re
from collections.abc import Sequence
from statistics import mean

from pycocoevalcap.cider.cider import Cider


def words(text: str) -> list[str]:
    return re.findall(r"[a-z0-9]+", text.lower())


def caption_scores(
    references: Sequence[Sequence[str]], captions: Sequence[str]
) -> dict[str, float]:
    """CIDEr x100, the share of captions that are distinct, and their mean length in words."""
    plain = [" ".join(words(text)) for text in captions]
    truth = {i: [" ".join(words(text)) for text in texts] for i, texts in enumerate(references)}
    cider, _ = Cider().compute_score(truth, {i: [text] for i, text in enumerate(plain)})
    return {
        "cider": 100 * float(cider),
        "distinct": len(set(plain)) / len(plain),
        "words": mean(len(text.split()) for text in plain),
    }
