"""The user's answers, each on disk before it is acknowledged, and the questions they led to."""

import re
import secrets
import unicodedata
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from pydantic import BaseModel, Field, ValidationError

from earsight_models.checkpoint import write_whole
from earsight_server.errors import BadInput, BadSetup

from .classifier import NONE

FORMAT = 2
MAX_LABEL_LENGTH, MAX_LABELS = 60, 100
SKIP = ""
# By their folded spelling.
WORDS = dict.fromkeys(["none", "noneofthese", "nothing", "no", "n/a"], NONE)
WORDS |= dict.fromkeys(["skip", "notsure", ""], SKIP)
STOPS = " .,;:!?…。！？"  # noqa: RUF001


class Stored(BaseModel):
    """Clips are named by their recording's fingerprint, and their place in samples."""

    format: int
    lesson: str = Field(pattern=r"^[0-9a-f]+$")
    answers: dict[str, str]
    dangers: list[str] = []
    # Every name ever given, so that each keeps its number.
    names: list[str] = []
    # For each clip that was answered on the page, the labels that a sheet cannot bring back.
    overruled: dict[str, list[str]] = {}
    # The recordings from which questions have been chosen.
    recordings: list[str] = []
    # The questions beyond the first ones, each with the sound that it checks, if any.
    follow_ups: dict[str, str] = {}


def _migrated(old: Stored) -> Stored:
    """Format 1 had only answers and dangers. Any of its answers may have come from the page."""
    new = {
        "format": FORMAT,
        "names": _labels(old.answers),
        "overruled": {clip: [] for clip in old.answers},
        "recordings": sorted(set(map(recording_of, old.answers))),
    }
    return old.model_copy(update=new)


def recording_of(clip: str) -> str:
    return clip.removeprefix("clip-").rpartition("-")[0]


def _labels(answers: Mapping[str, str]) -> list[str]:
    return [each for each in dict.fromkeys(answers.values()) if each not in (NONE, SKIP)]


class AnswerFile:
    def __init__(self, path: Path) -> None:
        self._path, self._saved_at = path, 0
        stored = Stored(format=FORMAT, lesson=secrets.token_hex(4), answers={})
        if path.exists():
            try:
                stored = Stored.model_validate_json(path.read_bytes())
            except ValidationError as error:
                cause = error.errors()[0]["msg"]
                raise BadSetup(f"{path} is damaged, or from a later Earsight: {cause}") from error
            self._saved_at = path.stat().st_mtime_ns
        if stored.format > FORMAT:
            raise BadSetup(f"{path} has format {stored.format}: upgrade Earsight")
        self.stored = stored if stored.format == FORMAT else _migrated(stored)

    @property
    def labels(self) -> dict[str, int]:
        """Those in use, each with a number from 1 that no correction changes."""
        used = _labels(self.stored.answers)
        names = dict.fromkeys([*self.stored.names, *used])
        return {name: number for number, name in enumerate(names, 1) if name in used}

    def record(self, typed: Mapping[str, str]) -> None:
        """Takes the page's answers: all, or none."""
        new, overruled = self._spelt(typed), dict(self.stored.overruled)
        for clip, label in new.items():
            earlier = {*overruled.get(clip, []), self.stored.answers.get(clip, label)}
            overruled[clip] = sorted(earlier - {label})
        self._save_answers(new, overruled)

    def record_sheet(self, typed: Mapping[str, str], saved_at: int) -> list[str]:
        """Takes a sheet's answers, except where the page has a later one. Returns those clips."""
        new, overruled = self._spelt(typed), dict(self.stored.overruled)
        stale = [
            clip
            for clip, label in new.items()
            if clip in overruled
            and label != self.stored.answers.get(clip, label)
            and (saved_at < self._saved_at or folded(label) in map(folded, overruled[clip]))
        ]
        overruled |= {clip: sorted({*overruled[clip], new.pop(clip)}) for clip in stale}
        self._save_answers(new, overruled)
        return stale

    def mark_dangers(self, typed: Sequence[str]) -> None:
        """They stay dangers until others are given in their place, or "none" is."""
        dangers = self._spelt({text: text for text in typed})
        for text, label in dangers.items():
            if label != NONE and label not in self.labels:
                raise BadInput(f"no answer is {text!r}; there are: {', '.join(self.labels)}")
        if typed:
            self._save(dangers=sorted(set(dangers.values()) - {NONE}))

    def ask(self, follow_ups: Mapping[str, str], recordings: Collection[str] = ()) -> None:
        """Adds questions. With new recordings, each sound's checks are counted afresh."""
        earlier, answers = self.stored.follow_ups, self.stored.answers
        if recordings:
            earlier = {clip: sound for clip, sound in earlier.items() if clip not in answers}
        seen = sorted({*self.stored.recordings, *recordings})
        self._save(follow_ups=earlier | dict(follow_ups), recordings=seen)

    def _spelt(self, typed: Mapping[str, str]) -> dict[str, str]:
        """A label that folds to the same as an earlier one is that one."""
        used = self.labels
        known = {folded(label): label for label in reversed(used)} | WORDS
        return {
            key: text if text in used else known.setdefault(folded(label := tidy(text)), label)
            for key, text in typed.items()
        }

    def _save_answers(self, new: dict[str, str], overruled: dict[str, list[str]]) -> None:
        answers = self.stored.answers | new
        if len(labels := _labels(answers)) > MAX_LABELS:
            raise BadInput(f"at most {MAX_LABELS} sounds can be taught from one folder")
        names = list(dict.fromkeys([*self.stored.names, *labels]))
        self._save(answers=answers, names=names, overruled=overruled)

    def _save(self, **changes: object) -> None:
        if (stored := self.stored.model_copy(update=changes)) != self.stored:
            write_whole(self._path, stored.model_dump_json(indent=1).encode(), durable=True)
            self.stored, self._saved_at = stored, self._path.stat().st_mtime_ns


def folded(label: str) -> str:
    """Without the case, spaces and hyphens in which one name's spellings differ."""
    return re.sub(r"[\s_\u200b\u2010-\u2015-]", "", unicodedata.normalize("NFKC", label).casefold())


def tidy(text: str) -> str:
    """Without the full stop that a keyboard or a habit adds. It is empty for "?"."""
    label = " ".join(unicodedata.normalize("NFC", text).split()).rstrip(STOPS)
    if label == "-":
        return NONE
    if len(label) > MAX_LABEL_LENGTH:
        raise BadInput(f"a label can have at most {MAX_LABEL_LENGTH} characters")
    controls = any(unicodedata.category(each) == "Cc" for each in label)
    if label and (controls or not label[0].isalnum()):  # As a formula would begin.
        cause = "must be plain text that begins with a letter or digit"
        raise BadInput(f"the label {text.strip()!r} {cause}")
    return label
