"""How far each of a clip's captions is borne out by the others.

Learnt evenly, many people's captions teach a small model to say "a man is talking" of everything.
Those that agree with the rest on rare words are both likely to be true and worth saying.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer

from earsight_models.data.words import split_words

Captions = tuple[str, ...]
FLOOR = 1e-6


def _terms(captions: Captions) -> list[str]:
    said = [split_words(caption) for caption in captions]
    return [term for words in said for term in (*words, *map(" ".join, pairwise(words)))]


def consensus(clips: Sequence[Captions]) -> dict[Captions, np.ndarray]:
    """Each caption's summed cosine with the clip's others, over words and pairs, by TF-IDF."""
    clips = [captions for captions in clips if len(captions) > 1]
    if not clips:
        return {}
    vectoriser = TfidfVectorizer(analyzer=_terms).fit(clips)
    vectoriser.idf_ = vectoriser.idf_ - 1 + FLOOR  # A word that every clip has counts for nothing.
    vectors = vectoriser.transform([(caption,) for captions in clips for caption in captions])
    found, at = {}, 0
    for captions in clips:
        own = vectors[at : (at := at + len(captions))]
        found[captions] = np.maximum((own @ own.T).toarray().sum(1) - 1, FLOOR)
    return found
