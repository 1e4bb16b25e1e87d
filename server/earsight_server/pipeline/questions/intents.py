"""Sorts a question by what it asks for, and finds the thing that it asks about.

A linear model is fitted to the examples, over each one's meaning and its words.
"""

import re
import tomllib
from collections.abc import Iterator, Sequence
from enum import StrEnum, auto
from functools import cache
from itertools import cycle, pairwise
from pathlib import Path

import numpy as np

from earsight_server.config.tuning import TUNING, QuestionTuning
from earsight_server.inference.sentence_encoder import SentenceEncoder
from earsight_server.runtime.engine import Engine, Model

FILLS = 5  # For each example that has a gap.
RIDGE, WORD_WEIGHT = 0.1, 0.6
# No score is trusted with these.
ALWAYS_SAFETY = re.compile(r"\b((un)?safe(ly)?|danger(ous)?|(i|we|to) cross)\b")
ANYONE = re.compile(r"\b((any|some|every|no)(one|body)|who|alone|empty)\b")
# Where the thing's name ends.
AFTER_NAME = re.compile(r" (in|on|at|near|by|around|behind|that|which|for|is|are|do|can|to) .*")
FUNCTION_WORDS = "please anywhere somewhere currently still just now close our your his her their"


_FILE = tomllib.loads(Path(__file__).with_name("examples.toml").read_text("utf-8"))
EXAMPLES, FILLINGS = _FILE["examples"], _FILE["fillings"]


class Intent(StrEnum):
    DESCRIPTION = auto()
    SAFETY = auto()
    UNKNOWABLE = auto()
    READING = auto()
    EXPIRY = auto()
    TOTAL = auto()
    INGREDIENT = auto()
    PRINTED_DETAIL = auto()
    PRESENCE = auto()
    COUNT = auto()
    LOCATION = auto()
    HEARD = auto()
    MISSED = auto()
    LOOK_OUT = auto()
    CANCEL = auto()
    YES_OR_NO = auto()
    OPEN = auto()


def _plain(question: str) -> str:
    words = re.findall(r"[\w']+", question.lower().replace("\u2019", "'"))
    return re.sub(r"\b(what|where|who|there|that|it)'?s\b", r"\1 is", " ".join(words))


def _terms(plain: str) -> set[str]:
    words = ["^", *plain.split(), "$"]
    return {*words[1:-1], *map(" ".join, pairwise(words))}


def _filled() -> Iterator[tuple[str, Intent]]:
    for intent in Intent:
        things = cycle(FILLINGS.get(intent, FILLINGS["things"]))
        for example in EXAMPLES[intent]:
            for _ in range(FILLS if "{}" in example else 1):
                yield _plain(example.format(next(things))), intent


class IntentClassifier(Model):
    at_start = False

    def __init__(self, engine: Engine) -> None:
        self._encoder = engine.model(SentenceEncoder)
        questions, intents = zip(*_filled(), strict=True)
        terms = sorted({term for each in questions for term in _terms(each)})
        self._columns = {term: column for column, term in enumerate(terms)}
        x = self._features(questions)
        y = np.array([[own == each for each in Intent] for own in intents], np.float32)
        self._weights = x.T @ np.linalg.solve(x @ x.T + RIDGE * np.eye(len(x), dtype=x.dtype), y)

    def classify(self, question: str, tuning: QuestionTuning) -> Intent:
        scores = dict(
            zip(Intent, self._features([_plain(question)])[0] @ self._weights, strict=True)
        )
        return (
            Intent.SAFETY
            if scores[Intent.SAFETY] > tuning.safety_above
            else max(scores, key=scores.__getitem__)
        )

    def _features(self, questions: Sequence[str]) -> np.ndarray:
        words = np.zeros((len(questions), len(self._columns)), np.float32)
        for row, terms in zip(words, map(_terms, questions), strict=True):
            row[[self._columns[each] for each in terms & self._columns.keys()]] = len(terms) ** -0.5
        return np.hstack([self._encoder.encode(list(questions)), WORD_WEIGHT * words])


def intent_of(engine: Engine, question: str, tuning: QuestionTuning = TUNING.questions) -> Intent:
    if not (plain := _plain(question)):
        return Intent.DESCRIPTION
    if ALWAYS_SAFETY.search(plain):
        return Intent.SAFETY
    return engine.model(IntentClassifier).classify(question, tuning)


def target_of(question: str, intent: Intent) -> str:
    """What is left once the words that frame such a question are taken from both ends."""
    words, frame = _plain(question).split(), _frame(intent)
    while words and words[0] in frame:
        del words[0]
    words = AFTER_NAME.sub("", " ".join(words) + " ").split()
    while words and words[-1] in frame:
        del words[-1]
    name = " ".join(words)
    return (
        "person"
        if ANYONE.search(name or _plain(question)) and not name.startswith("empty ")
        else name
    )


@cache
def _frame(intent: Intent) -> set[str]:
    kin = (
        [intent]
        if intent in FILLINGS
        else [Intent.PRESENCE, Intent.COUNT, Intent.LOCATION, Intent.LOOK_OUT]
    )
    examples = (each for own in kin for each in EXAMPLES[own] if "{}" in each)
    return {*FUNCTION_WORDS.split(), *(word for each in examples for word in _plain(each).split())}
