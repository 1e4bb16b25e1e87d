"""Finds the printed words that answer a question. It only ever quotes. Plain policy."""

import re
from collections.abc import Sequence

MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
DATE = (
    rf"(\d{{1,4}} ?[-/.] ?\d{{1,4}}( ?[-/.] ?\d{{2,4}})?|(\d{{1,2}}\w{{0,2}}[-/ ]?)?{MONTH}[-/ ]?"
    r"(\d{1,2},? )?\d{2,4}|\d\d \d\d \d{2,4})"
)
EXPIRES = (
    r"\b(exp(ir\w*|\.|(?![a-z]))|best ?(before|by)"
    r"|(use|sell|consume) ?(by|before)|bbe?(?![a-z])|valid (un)?til+)"
)
OTHER_DATE = r"\b(pack|pkd|mfg|mfd|manufact|made|prod|lot|batch|issued)"
AMOUNT = r"\d[.,] ?\d\d\b|[$€£¥] ?\d"
# From the likeliest to be what is owed.
TOTALS = (
    r"(grand|rounded|net+) ?total|(amount|balance|total) (due|payable)|to pay",
    r"^(?!.*(sub|excl|qty|items?\b|quantity|discount|saving|total (tax|gst|vat))).*\btotal",
    r"\b(amount|balance|price)\b",
)
ALLERGY = r"allerg|contain|traces|free from"
INGREDIENTS = r"ingredient"
AS_LARGE, MAX_TITLE_LINES = 0.6, 4


def _has(pattern: str, line: str) -> bool:
    return bool(re.search(pattern, line, re.IGNORECASE))


def _with_value(lines: Sequence[str], number: int, value: str) -> list[int]:
    """The line, if it holds the value; or it and the next, if that holds little else."""
    if _has(value, lines[number]):
        return [number]
    following = lines[number + 1] if number + 1 < len(lines) else ""
    return (
        [number, number + 1]
        if re.match(rf"\W*\w{{0,3}} ?\d*({value})", following, re.IGNORECASE)
        else []
    )


def expiry(lines: Sequence[str]) -> list[int]:
    """Never a date that has another name, such as when it was packed."""
    for number, line in enumerate(lines):
        if (cue := re.search(EXPIRES, line, re.IGNORECASE)) and not _has(
            OTHER_DATE, re.split(DATE, line[cue.start() :], flags=re.IGNORECASE)[0]
        ):
            rest = [*lines[:number], line[cue.start() :], *lines[number + 1 :]]
            if found := _with_value(rest, number, DATE):
                return found
    return []


def total(lines: Sequence[str]) -> list[int]:
    for pattern in TOTALS:
        found = (
            _with_value(lines, n, AMOUNT) for n, line in enumerate(lines) if _has(pattern, line)
        )
        if first := next(filter(None, found), None):
            return first
    return []


def largest(heights: Sequence[float]) -> list[int]:
    """The lines in the largest print, as a title or a brand is."""
    by_size = sorted(range(len(heights)), key=lambda number: -heights[number])[:MAX_TITLE_LINES]
    return sorted(each for each in by_size if heights[each] >= AS_LARGE * max(heights))


def passage(lines: Sequence[str], pattern: str) -> list[int]:
    """The lines of each sentence that has a match, since "free from" or "may contain" on the line
    before changes everything."""
    sentences: list[list[int]] = [[]]
    for number, line in enumerate(lines):
        if re.match(r"[\w ]{3,20}:", line) and sentences[-1]:
            sentences.append([])
        sentences[-1].append(number)
        if line.endswith((".", "!")):
            sentences.append([])
    wanted = (s for s in sentences if _has(pattern, " ".join(lines[number] for number in s)))
    return [number for sentence in wanted for number in sentence]


def stem(name: str) -> str:
    """A pattern that finds it in the singular, and inside a longer word."""
    return (
        "|".join(re.escape(word.removesuffix("s")) for word in name.split() if len(word) > 2)
        or "$^"
    )
