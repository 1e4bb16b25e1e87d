"""Asks through a CSV file, which the user fills in between two runs."""

import logging
import os
from pathlib import Path
from typing import NamedTuple

from earsight_models.data.table import Table
from earsight_server.errors import BadInput

from .answers import SKIP, folded, tidy
from .lesson import Clip, Lesson

log = logging.getLogger(__name__)
NEEDED = ("clip", "label")
HEADER = "clip,label,recording,at\r\n"


def read_sheet(path: Path) -> dict[str, str]:
    """Each clip's label as typed, which is empty if it has none yet."""
    table = Table(path, NEEDED)
    typed: dict[str, str] = {}
    for line, row in zip(table.lines, table.rows, strict=True):
        name = row["clip"].replace("\\", "/").rpartition("/")[2].lower().removesuffix(".wav")
        try:
            label = row["label"] and (tidy(row["label"]) or "skip")
            if not name.startswith("clip-"):
                if not label:
                    continue
                raise BadInput(f"the label {label!r} has no clip beside it")
            if label and folded(typed.get(name) or label) != folded(label):
                raise BadInput(f"{name} is already labelled {typed[name]!r}")
        except BadInput as error:
            raise BadInput(f"{path}, line {line}: {error}") from error
        typed[name] = typed.get(name) or label
    return typed


class Round(NamedTuple):
    """How many answers a sheet gave or changed, how many questions it gained, and how many wait."""

    taken: int
    added: int
    waiting: int


def ask_by_sheet(lesson: Lesson, path: Path) -> Round:
    """Takes the file's answers, and adds a row for each new question."""
    if not (path.exists() and path.stat().st_size):
        path.write_text(HEADER, encoding="utf-8-sig", newline="")  # Excel needs the mark.
    typed = read_sheet(path)
    taken = _take(lesson, path, {name: label for name, label in typed.items() if label})
    waiting = lesson.questions()
    asked = [clip for clip in waiting if clip.name not in typed]
    earlier = [lesson.clips[n] for n in lesson.answers if lesson.clips[n].name not in typed]
    if asked or earlier:
        lesson.write_excerpts(earlier)
        Table(path, NEEDED).append(_row(lesson, clip, path) for clip in earlier + asked)
    return Round(taken, len(asked), len(waiting))


def _take(lesson: Lesson, path: Path, typed: dict[str, str]) -> int:
    """Tells of each answer that the sheet changes, and of each that it may not change."""
    old = lesson.answer_file.stored.answers
    if unknown := [name for name in typed if name not in lesson.numbers and name not in old]:
        raise BadInput(f"{path} labels {unknown[0]}, which is no clip of {lesson.recordings}")
    for name in lesson.answer_file.record_sheet(typed, path.stat().st_mtime_ns):
        text = "%s calls %s %r, but your later answer %r is kept. Change it on the page."
        log.warning(text, path, name, typed[name], _cell(old[name]))
    new = lesson.answer_file.stored.answers
    changed = [name for name in old if new[name] != old[name]]
    for name in changed:
        log.warning("%s changed %s from %r to %r.", path, name, _cell(old[name]), _cell(new[name]))
    return len(new) - len(old) + len(changed)


def _cell(answer: str | None) -> str:
    return "skip" if answer == SKIP else answer or ""


def _row(lesson: Lesson, clip: Clip, sheet: Path) -> dict[str, str]:
    """Paths begin with a dot, so that no file's name is taken for a formula."""
    return {
        "clip": os.path.join(".", os.path.relpath(lesson.excerpt(clip), sheet.parent)),
        "label": _cell(lesson.answer_file.stored.answers.get(clip.name)),
        "recording": os.path.join(".", clip.path.relative_to(lesson.recordings)),
        "at": clip.clock,
    }
