"""Sorts questions by how the VLM can be brought to answer them truly. Plain policy.

Left to itself, it says yes to nearly anything, and reads signs that are not there.
"""

import math
import re
from enum import Enum, auto

CANNOT_TELL = "I can't tell."
# The log odds of yes against no. Set on MSR-VTT's validation videos, for one error in 20 each way.
YES_ABOVE, NO_BELOW = 0.0, -1.5


class Kind(Enum):
    DESCRIPTION = auto()
    SAFETY = auto()
    READING = auto()
    YES_OR_NO = auto()
    OPEN = auto()


PATTERNS = {
    Kind.DESCRIPTION: r"^\W*$|^(describe( (it|this|the (view|scene|picture|image)))?( now)?"
    r"|what('s| is) (this|here|in front of me)|what (do|can) you see)\W*$",
    Kind.SAFETY: r"\b(safe|safely|unsafe|dangerous)\b|\b(i|we|to) cross\b",
    Kind.READING: r"^((please|can you|could you) )*read\b|^what .*\b(says?|written|printed)\b",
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


def verdict(yes: float, no: float) -> str:
    odds = math.log((yes + 1e-12) / (no + 1e-12))
    return "Yes." if odds > YES_ABOVE else "No." if odds < NO_BELOW else CANNOT_TELL
