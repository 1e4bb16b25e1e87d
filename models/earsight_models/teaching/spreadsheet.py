"""Asks through a CSV file, which the user fills in between two runs."""

import os
from pathlib import Path

from earsight_models.data.table import Table
from earsight_server.errors import BadInput

from .answers import tidy
from .lesson import Clip, Lesson

NEEDED = ("clip", "label")
HEADER = "clip,label,recording,at\r\n"


def read_sheet(path: Path) -> dict[str, str]:
    """Each clip's label as typed, which is empty if it has none yet."""
    table = Table(path, NEEDED)
    typed: dict[str, str] = {}
    for line, row in zip(table.lines, table.rows, strict=True):
        name = row["clip"].replace("\\", "/").rpartition("/")[2].lower().removesuffix(".wav")
        try:
            label = tidy(row["label"])
            if not name.startswith("clip-"):
                if not label:
                    continue
                raise BadInput(f"the label {label!r} has no clip beside it")
            if label and (typed.get(name) or label).casefold() != label.casefold():
                raise BadInput(f"{name} is already labelled {typed[name]!r}")
        except BadInput as error:
            raise BadInput(f"{path}, line {line}: {error}") from error
        typed[name] = typed.get(name) or label
    return typed


def ask_by_sheet(lesson: Lesson, path: Path) -> int:
    """Takes the file's answers, adds a row for each new question, and says how many those are."""
    if not (path.exists() and path.stat().st_size):
        path.write_text(HEADER, encoding="utf-8-sig", newline="")  # Excel needs the mark.
    typed = read_sheet(path)
    known = {clip.name for clip in lesson.clips} | lesson.answer_file.answers.keys()
    answers = {name: label for name, label in typed.items() if label}
    if unknown := [name for name in answers if name not in known]:
        raise BadInput(f"{path} labels {unknown[0]}, which is no clip of {lesson.recordings}")
    lesson.answer_file.record(answers)

    asked = [clip for clip in lesson.questions() if clip.name not in typed]
    earlier = [lesson.clips[n] for n in lesson.answers if lesson.clips[n].name not in typed]
    if asked or earlier:
        lesson.write_excerpts(earlier)
        Table(path, NEEDED).append(_row(lesson, clip, path) for clip in earlier + asked)
    return len(asked)


def _row(lesson: Lesson, clip: Clip, sheet: Path) -> dict[str, str]:
    """Paths begin with a dot, so that no file's name is taken for a formula."""
    return {
        "clip": os.path.join(".", os.path.relpath(lesson.excerpt(clip), sheet.parent)),
        "label": lesson.answer_file.answers.get(clip.name, ""),
        "recording": os.path.join(".", clip.path.relative_to(lesson.recordings)),
        "at": clip.clock,
    }
