"""Sorts questions by how the VLM can be brought to answer them truly. Plain policy.

Left to itself, it says yes to nearly anything, and reads signs that are not there.
"""

import re
from enum import Enum, auto

from .sentence import is_peopled

CANNOT_TELL = "I can't tell."
# The log odds of yes, and how far they are above a blank picture's: the model has its own leaning
# for each word. Set on MSR-VTT's validation videos; docs/performance.md has the errors.
YES_ABOVE, NO_BELOW = (0.0, 0.1), (-1.5, -0.3)
ANYONE = r"((any|some)(one|body)|a person|(any )?people)"


class Kind(Enum):
    DESCRIPTION = auto()
    SAFETY = auto()
    READING = auto()
    PEOPLE = auto()
    YES_OR_NO = auto()
    OPEN = auto()


PATTERNS = {
    Kind.DESCRIPTION: r"^\W*$|^(describe( (it|this|the (view|scene|picture|image)))?( now)?"
    r"|what('s| is) (this|here|in front of me)|what (do|can) you see)\W*$",
    Kind.SAFETY: r"\b(safe|safely|unsafe|dangerous)\b|\b(i|we|to) cross\b",
    Kind.READING: r"^((please|can you|could you) )*read\b|^what .*\b(says?|written|printed)\b",
    Kind.PEOPLE: rf"^((is|are)( there)?|(do|can) you see) {ANYONE}"
    r"( (there|here|around|home))?( (in|at) .*)?\W*$|^who('s| is) (there|here|at .*)\W*$",
    Kind.YES_OR_NO: r"^(is|are|am|was|were|do|does|did|has|have|can(?! you (?!see)))\b(?!.* or )",
}


def kind_of(question: str) -> Kind:
    plain = " ".join(question.lower().replace("\u2019", "'").split())
    return next((kind for kind, each in PATTERNS.items() if re.search(each, plain)), Kind.OPEN)


def as_yes_or_no(question: str) -> str:
    question = question.strip().rstrip("?.! ")
    is_about_presence = re.match(r"(is|are) (there|any)|(do|can) you see", question, re.IGNORECASE)
    if is_about_presence and not re.search(r"\b(image|picture|photo)\b", question):
        question += " in the image"
    return f"{question[:1].upper()}{question[1:]}?\nAnswer yes or no."


def about_people(caption: str) -> str:
    """Asked outright, the stock model finds a person in any view."""
    return f"Yes. {caption}" if is_peopled(caption) else f"I see nobody. {caption}"


def verdict(odds: float, blank_odds: float) -> str:
    if odds > YES_ABOVE[0] and odds - blank_odds > YES_ABOVE[1]:
        return "Yes."
    return "No." if odds < NO_BELOW[0] and odds - blank_odds < NO_BELOW[1] else CANNOT_TELL
