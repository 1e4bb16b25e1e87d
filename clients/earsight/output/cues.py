"""Decides when each subtitle is shown, and for how long. Plain policy."""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from .line_breaks import LINE_WIDTH, broken, width

READING_SPEED = 17  # Letters a second.
MIN_SECONDS, MAX_DIALOGUE_SECONDS = 1.0, 7.0
MAX_DELAY_SECONDS = 0.5  # How late one may come, so that the one before it can be read.
FLASH_SECONDS = 0.1


class Cue(NamedTuple):
    """A text, and when it is shown."""

    start: float
    end: float
    text: str


def dialogue_cues(utterances: Iterable[Cue]) -> list[Cue]:
    """Each is shown as its words are said, and stays in the pause after them until it is read."""
    parts: list[Cue] = []
    for each in sorted(utterances):
        speed = width(each.text) / max(each.end - each.start, FLASH_SECONDS)
        parts += _split(each, most=max(speed * MAX_DIALOGUE_SECONDS, LINE_WIDTH / 2))
    return [
        cue._replace(end=min(cue.end, cue.start + MAX_DIALOGUE_SECONDS))
        for cue in _in_turn(parts, math.inf)
    ]


def description_cues(descriptions: Iterable[Cue]) -> list[Cue]:
    """One at a time. Of many that begin together, those that end before their turn are left out."""
    shown = _in_turn(sorted(descriptions), MAX_DELAY_SECONDS)
    return [part for each in shown for part in _split(each)]


def tag_cues(tags: Iterable[Cue]) -> list[Cue]:
    """Sounds and the like. Each keeps its own time, since they do happen together."""
    return [part for each in tags for part in _split(_readable(each))]


def _readable(cue: Cue) -> Cue:
    seconds = max(width(cue.text) / READING_SPEED, MIN_SECONDS)
    return cue._replace(end=max(cue.end, cue.start + seconds))


def _in_turn(cues: Iterable[Cue], patience: float) -> list[Cue]:
    """None overlaps the next. One that would begin `patience` after its end is left out."""
    shown: list[Cue] = []
    held_until = read_by = -math.inf
    for cue in cues:
        start = max(cue.start, held_until, min(read_by, cue.start + MAX_DELAY_SECONDS))
        if start > cue.end + patience:
            continue
        if shown:
            shown[-1] = shown[-1]._replace(end=min(shown[-1].end, start))
        shown.append(_readable(cue._replace(start=start)))
        held_until = start + min(max(cue.end - cue.start, FLASH_SECONDS), MIN_SECONDS)
        read_by = _readable(Cue(start, start, cue.text)).end
    return shown


def _split(cue: Cue, most: float = math.inf) -> Iterator[Cue]:
    """The parts share its time by their length. Each part of a text in brackets has its own."""
    bracketed = cue.text.startswith("[") and cue.text.endswith("]")
    if bracketed:
        parts = [f"[{text}]" for text in map("\n".join, broken(cue.text[1:-1], LINE_WIDTH - 2))]
    else:
        parts = ["\n".join(lines) for lines in broken(cue.text, most=most)]
    total, done, start = sum(map(width, parts)), 0, cue.start
    for text in parts:
        done += width(text)
        end = cue.end if done == total else cue.start + (cue.end - cue.start) * done / total
        yield Cue(start, end, text)
        start = end
