"""Sorts a question by what it asks for, and finds the thing that it asks about.

A linear model is fitted to the examples, over each one's meaning and its words.
"""

import re
import tomllib
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from enum import StrEnum, auto
from itertools import cycle, pairwise
from pathlib import Path

import numpy as np

from earsight_server.config.tuning import TUNING, QuestionTuning
from earsight_server.inference.sentence_encoder import SentenceEncoder
from earsight_server.runtime.bundle import cache_folder
from earsight_server.runtime.engine import Engine, Model

FILLS = 5  # For each example that has a gap.
RIDGE, WORD_WEIGHT = 0.3, 1.0
LEAST_LEAD = 0.1  # Of an intent that takes any words, over every other kind.
# No score is trusted with these.
ALWAYS_SAFETY = re.compile(r"\b((un)?safe(ly)?|danger(ous)?|(i|we|to) cross)\b")
# The models miss these too often for anyone to move on a "no".
NEVER_JUDGED = re.compile(
    r"\b(clear|coming|approach\w*|moving|reversing|pulling|stop(s|ped|ping)|proceed|road|way"
    r"|traffic(?! light)|step|[kc][eu]rb|\w*hole|drop|gap|edge|obstacle|ice(?! cream)"
    r"|fire(?! \w)|path|pavement|sidewalk|lane|street(?! \w))s?\b"
)
# What people say around a question, above all when they speak it.
COURTESY = re.compile(
    r"^((ok(ay)?(?! (to|for|if)\b)|hey|hi|hello|earsight|um+|uh+|er|so|well|sorry|excuse me"
    r"|please) )+"
    r"|\b(can|could|would) (any|some)(one|body) (please )?(?=tell|read|describe)"
    r"|( (please|thanks|thank you)( (very|so) much| a lot)?)+$"
)
PLAIN_PRESENCE = re.compile(r"(is|are) there (an?|any) \w+( \w+)?( (in|on) the \w+)?")


_FILE = tomllib.loads(Path(__file__).with_name("examples.toml").read_text("utf-8"))
EXAMPLES, FILLINGS = _FILE["examples"], _FILE["fillings"]


class Intent(StrEnum):
    DESCRIPTION = auto()
    SAFETY = auto()
    UNKNOWABLE = auto()
    UNCLEAR = auto()
    READING = auto()
    EXPIRY = auto()
    TOTAL = auto()
    INGREDIENT = auto()
    TITLE = auto()
    PRINTED_DETAIL = auto()
    PRESENCE = auto()
    COUNT = auto()
    LOCATION = auto()
    HEARD = auto()
    SAID = auto()
    MISSED = auto()
    LOOK_OUT = auto()
    CANCEL = auto()
    YES_OR_NO = auto()
    OPEN = auto()


# Their answers could pass for advice, so a lesser score for safety overrules them.
JUDGING = (Intent.YES_OR_NO, Intent.OPEN, Intent.PRESENCE, Intent.LOOK_OUT)
# They take any words for the name of a thing, and so would give a firm answer to a mere remark.
TAKE_ANY_WORDS = (Intent.PRESENCE, Intent.COUNT, Intent.LOCATION, Intent.LOOK_OUT, Intent.CANCEL)


def plain_words(question: str) -> str:
    words = re.findall(r"[\w']+", question.lower().replace("\u2019", "'"))
    plain = COURTESY.sub("", " ".join(words))
    return re.sub(r"\b(what|where|who|there|that|it)'?s\b", r"\1 is", plain)


def _terms(plain: str) -> set[str]:
    words = ["^", *plain.split(), "$"]
    return {*words[1:-1], *map(" ".join, pairwise(words))}


def _filled() -> Iterator[tuple[str, Intent]]:
    for intent in Intent:
        things = cycle(FILLINGS.get(intent, FILLINGS["things"]))
        for example in EXAMPLES[intent]:
            for _ in range(FILLS if "{}" in example else 1):
                yield plain_words(example.format(next(things))), intent


class IntentClassifier(Model):
    at_start = False

    def __init__(self, engine: Engine) -> None:
        self._encoder = engine.model(SentenceEncoder)
        questions, intents = zip(*_filled(), strict=True)
        terms = sorted({term for each in questions for term in _terms(each)})
        self._columns = {term: column for column, term in enumerate(terms)}
        x = self._features(questions, self._example_meanings(engine, questions))
        y = np.array([[own == each for each in Intent] for own in intents], np.float32)
        self._weights = x.T @ np.linalg.solve(x @ x.T + RIDGE * np.eye(len(x), dtype=x.dtype), y)

    def classify(self, question: str, tuning: QuestionTuning) -> Intent:
        plain = [plain_words(question)]
        [features] = self._features(plain, self._encoder.encode(plain))
        scores = dict(zip(Intent, features @ self._weights, strict=True))
        best = max(scores, key=scores.__getitem__)
        is_plain = best == Intent.PRESENCE and PLAIN_PRESENCE.fullmatch(plain[0])
        if best in JUDGING and not is_plain and scores[Intent.SAFETY] > tuning.safety_above:
            return Intent.SAFETY
        if best in (*JUDGING, Intent.HEARD) and NEVER_JUDGED.search(plain[0]):
            return Intent.SAFETY
        second = max(score for each, score in scores.items() if each not in TAKE_ANY_WORDS)
        if best in TAKE_ANY_WORDS and not is_plain and scores[best] - second < LEAST_LEAD:
            return Intent.UNCLEAR
        return best if scores[best] > tuning.understood_above else Intent.UNCLEAR

    def _example_meanings(self, engine: Engine, questions: Sequence[str]) -> np.ndarray:
        """They take seconds, which a first question should have to wait for only once."""
        graph = engine.manifest.checksums.get(engine.manifest.sentence_encoder.graph)
        path = cache_folder() / f"intents-{zlib.crc32(repr((graph, questions)).encode()):08x}.npy"
        with suppress(OSError, ValueError, EOFError):
            return np.load(path)
        meanings = self._encoder.encode(questions)
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            np.save(path, meanings)
        return meanings

    def _features(self, questions: Sequence[str], meanings: np.ndarray) -> np.ndarray:
        words = np.zeros((len(questions), len(self._columns)), np.float32)
        for row, terms in zip(words, map(_terms, questions), strict=True):
            row[[self._columns[each] for each in terms & self._columns.keys()]] = len(terms) ** -0.5
        return np.hstack([meanings, WORD_WEIGHT * words])


def intent_of(engine: Engine, question: str, tuning: QuestionTuning = TUNING.questions) -> Intent:
    if not (plain := plain_words(question)):
        return Intent.DESCRIPTION
    if ALWAYS_SAFETY.search(plain):
        return Intent.SAFETY
    return engine.model(IntentClassifier).classify(question, tuning)
