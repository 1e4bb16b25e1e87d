"""Decides where a caption ends, so that it is one whole, short sentence."""

import re
from dataclasses import dataclass, field
from itertools import pairwise

from earsight_server.config.tuning import TUNING, WordingTuning

LOOP_WORDS = 3
# A cut before anything else could change the meaning, as "a video" does for "a video game".
JOINERS = {
    "",
    ".",
    ",",
    ";",
    "and",
    "as",
    "at",
    "in",
    "near",
    "on",
    "that",
    "which",
    "while",
    "with",
}
ABBREVIATIONS = {"mr.", "mrs.", "ms.", "dr.", "st.", "vs."}
PERSON = re.compile(
    r"\b((wo)?m[ae]n|person|persons|people|(girl|boy|guy|kid|player|chef|soldier|hand)s?"
    r"|lady|ladies|child|children|baby|couple|family|crowd|group|band|he|she|his|her)\b"
)


@dataclass
class Sentence:
    """Follows a caption as it is written. One that runs on, or loops, is cut back to the place
    where the model itself found a full stop most likely."""

    tuning: WordingTuning = TUNING.wording
    adapted: bool = False
    _endings: list[tuple[bool, float, str]] = field(default_factory=list)

    def ends_at(self, text: str, stop_chance: float, upcoming: str) -> bool:
        """Takes the text so far, the chance of a full stop next, and the token that would come
        next. Says whether to stop."""
        words = text.split()
        if len(words) > self.tuning.max_words or _loops(words):
            return True
        whole = len(words) >= self.tuning.min_words and text.count('"') % 2 == 0
        whole &= upcoming.strip() in JOINERS and upcoming[:1] in " ,;."
        if is_finished(words):
            self._endings = [(True, 1.0, text)]
            return True
        self._endings.append((whole, stop_chance, text))
        tuning = self.tuning
        brief = tuning.adapted_brief_words if self.adapted else tuning.brief_words
        least = tuning.adapted_stop_chance if self.adapted else tuning.brief_stop_chance
        return whole and len(words) >= brief and stop_chance >= least

    @property
    def text(self) -> str:
        text = " ".join(max(self._endings, default=(False, 0, ""))[2].split()).rstrip(",;:- ")
        return as_sentence(text.removeprefix("The image shows "))


def unlooped(text: str) -> str:
    """Up to where it begins to repeat a phrase."""
    words = text.split()
    if not _loops(words):
        return text
    end = next(count for count in range(len(words) + 1) if _loops(words[:count])) - LOOP_WORDS
    while end > 1 and words[end - 1] in JOINERS:
        end -= 1
    return " ".join(words[:end])


def is_peopled(caption: str) -> bool:
    return bool(PERSON.search(caption.lower()))


def as_sentence(text: str) -> str:
    if text.count('"') % 2:
        text += '"'
    if text and not text.rstrip("\"'").endswith((".", "!", "?")):
        text += "."
    return text[:1].upper() + text[1:]


def whole_sentences(text: str) -> list[str]:
    words = text.split()
    ends = [count for count in range(1, len(words) + 1) if is_finished(words[:count])]
    return [" ".join(words[start:end]) for start, end in pairwise([0, *ends])]


def is_finished(words: list[str]) -> bool:
    last = words[-1].rstrip("\"'") if words else ""
    is_initial_or_number = len(last) == 2 or last[-2:-1].isdigit() or "." in last[:-1]
    if last.endswith(".") and (is_initial_or_number or last.lower() in ABBREVIATIONS):
        return False
    return last.endswith((".", "!", "?"))


def _loops(words: list[str]) -> bool:
    plain = [word.lower().strip(",") for word in words]
    phrases = list(zip(*(plain[i:] for i in range(LOOP_WORDS)), strict=False))
    return len(set(phrases)) < len(phrases)
