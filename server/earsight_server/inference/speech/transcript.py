"""What Whisper is asked, and what it writes."""

from typing import NamedTuple

import numpy as np

SENTENCE_ENDS, CLAUSE_ENDS = ".?!。？！؟।", ",;:，、،"  # noqa: RUF001


class Said(NamedTuple):
    samples: np.ndarray
    text: str


class SpeechRequest(NamedTuple):
    samples: np.ndarray  # Under 30 s.
    language: str = ""  # Empty finds it,
    last_language: str = ""  # and leans to this one.
    before: Said | None = None  # What was just said in that one. With it, fewer words are wrong.
    rough: bool = False  # Whether to take each likeliest token, and not look ahead.


class Word(NamedTuple):
    """In a script without spaces it is a character or a few."""

    text: str  # With any space before it, and any punctuation after it.
    time: float  # In seconds into the samples. It lies early in the word.


class Transcript(NamedTuple):
    words: list[Word]
    language: str
    no_speech: float  # The chance that there is none.
    noise: float  # The chance that Whisper would sooner name a noise, in brackets.
    confidence: float = 0.0  # The mean log chance of the tokens.
    looped: bool = False


def text_of(words: list[Word]) -> str:
    return "".join(word.text for word in words).strip()
