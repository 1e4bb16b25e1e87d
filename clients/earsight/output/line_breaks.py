"""Breaks a text into subtitles of at most two lines, where a reader would pause."""

import math
import re
import unicodedata
from collections.abc import Iterator
from itertools import accumulate

LINE_WIDTH = 42
SHORT_WIDTH = 16  # A subtitle that is narrower is gone before it has been noticed.

# What it costs to end a line at each kind of place. To end a subtitle there costs twice as much.
SENTENCE, CLAUSE, PHRASE, WORD, LETTER, BOUND, ANYWHERE = 0, 1, 3, 5, 8, 22, 60
SUBTITLE_COST, SECOND_LINE_COST, RUN_ON_COST = 4, 2, 3

SENTENCE_ENDS = ".!?\u2026\u3002\uff01\uff1f\u061f\u0964\u104b\u17d4"
CLAUSE_ENDS = ",;:\u2013\u2014\u3001\uff0c\uff1a\uff1b\u060c\u104a"
# Thai and Lao, Tibetan, Burmese, Khmer, then Japanese and Chinese with their punctuation.
UNSPACED = re.compile(
    "[\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff\u3000-\u30ff\u3400-\u9fff\uf900-\ufaff\uff00-\uff9f"
    "\U00020000-\U0003ffff]"
)
HIRAGANA, KATAKANA = re.compile("[\u3041-\u309f]"), re.compile("[\u30a1-\u30ff]")
# Small kana, marks of length and repeats, and the vowels that Thai writes after a consonant.
NEVER_FIRST = "ぁぃぅぇぉっゃゅょァィゥェォッャュョー々ะาำๆ%\u200c\u200d"
THAI_FIRST, THAI_LAST = "เแโใไ", "ะำๆ"  # Vowels that begin, or end, a syllable.
NEVER_LAST = f"{THAI_FIRST}\u17d2\u1039\u200c\u200d\u00bf\u00a1"
# English words that lean on the next one. The first kind begins a phrase well.
OPENERS = re.compile(
    "and|but|or|nor|so|because|although|though|while|when|where|which|who|that|if|unless|until"
    "|as|than|with|without|for|from|to|into|in|on|at|by|about|after|before|through|under|over"
)
LEANING = re.compile(rf"{OPENERS.pattern}|an?|the|of|my|your|his|our|their|its|i|we|he|she|they")
ABBREVIATION = re.compile(r"(mrs?|ms|dr|st|prof|vs|(\w\.)+\w|[a-hj-z])\.")


def width(text: str) -> int:
    """A Chinese, Japanese or Korean letter takes the room, and the time to read, of two."""
    return len(text) + sum(unicodedata.east_asian_width(letter) in "WF" for letter in text)


def broken(text: str, line_width: int = LINE_WIDTH, most: float = math.inf) -> list[list[str]]:
    """The lines of each subtitle, by the cheapest breaks. No subtitle is wider than `most` in all,
    unless one word is."""
    text = " ".join(text.split())
    costs = {0: SENTENCE, **dict(_breaks(text, line_width)), len(text): SENTENCE}
    places, edges = list(costs), [0, *accumulate(map(width, text))]

    def span(start: int, end: int) -> int:
        return edges[end - (text[end - 1] == " ")] - edges[start]

    # For each place, the lines that can begin there: their ends, widths and costs.
    lines: dict[int, list[tuple[int, int, int]]] = {place: [] for place in places}
    for number, start in enumerate(places):
        run_on = 0
        for end in places[number + 1 : number + 1 + line_width]:
            if span(start, end) > line_width:
                break
            lines[start].append((end, span(start, end), costs[end] + run_on))
            run_on += RUN_ON_COST * (costs[end] == SENTENCE)

    def subtitles(start: int) -> Iterator[tuple[float, tuple[int, ...]]]:
        for middle, upper, cost in lines[start]:
            if upper <= most or middle == lines[start][0][0]:
                yield cost + max(SHORT_WIDTH - upper, 0) / 2, (middle,)
            for end, lower, more in lines[middle]:
                if upper + lower <= most:
                    uneven = ((upper - lower) / 16) ** 2 + max(SHORT_WIDTH - upper - lower, 0)
                    yield cost + more + SECOND_LINE_COST + uneven, (middle, end)

    best: dict[int, tuple[float, tuple[int, ...]]] = {len(text): (0, ())}
    for start in reversed(places[:-1]):
        best[start] = min(
            (cost + SUBTITLE_COST + costs[ends[-1]] + best[ends[-1]][0], ends)
            for cost, ends in subtitles(start)
        )
    found, start = [], 0
    while ends := best[start][1]:
        found.append([text[a:b].strip() for a, b in zip((start, *ends), ends, strict=False)])
        start = ends[-1]
    return found


def _breaks(text: str, line_width: int) -> Iterator[tuple[int, int]]:
    """Each place where a line may begin, and the cost of that."""
    last = 0
    for place in range(1, len(text) + 1):
        cost = _cost(text, place) if place < len(text) else SENTENCE
        if cost is None:
            continue
        if width(text[last:place].rstrip()) > line_width:
            for inside in range(last + 1, place):
                if text[inside] != " ":
                    yield inside, ANYWHERE * (1 + _is_mark(text[inside]))
        yield place, cost
        last = place


def _cost(text: str, place: int) -> int | None:
    before, after = text[max(place - LINE_WIDTH, 0) : place], text[place]
    spaced, before = before.endswith(" "), before.rstrip()
    if after == " " or _follows(after, spaced) or _leads(before[-1]):
        return None
    if not (spaced or UNSPACED.search(before[-1] + after)):
        return None
    word = before.rpartition(" ")[2].lower()
    if ABBREVIATION.fullmatch(word) or LEANING.fullmatch(word):
        return BOUND
    last = before.rstrip("\"')\u2019\u201d\u00bb\u300d\u300f\uff09 ")[-1:] or " "
    if last in SENTENCE_ENDS + CLAUSE_ENDS:
        return SENTENCE if last in SENTENCE_ENDS else CLAUSE
    if spaced and UNSPACED.match(last):  # These scripts have spaces only between clauses.
        return CLAUSE
    if spaced:
        return PHRASE if OPENERS.fullmatch(text[place:][:12].partition(" ")[0].lower()) else WORD
    if after in THAI_FIRST or last in THAI_LAST:
        return WORD
    if HIRAGANA.match(after) or (KATAKANA.match(last) and KATAKANA.match(after)):
        return BOUND
    return PHRASE if HIRAGANA.match(last) else LETTER  # A Japanese phrase ends in hiragana.


def _is_mark(letter: str) -> bool:
    return unicodedata.category(letter).startswith("M")


def _follows(letter: str, spaced: bool) -> bool:
    """Whether it must stay with what is before it, as French's "!" must in spite of its space."""
    if spaced and letter in ".\u2026":
        return False
    closes = unicodedata.category(letter) in ("Pe", "Pf")
    return closes or _is_mark(letter) or letter in SENTENCE_ENDS + CLAUSE_ENDS + NEVER_FIRST


def _leads(letter: str) -> bool:
    return unicodedata.category(letter) in ("Ps", "Pi") or letter in NEVER_LAST
