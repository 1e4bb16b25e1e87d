"""The user's answers, each on disk before it is acknowledged."""

import secrets
import unicodedata
from collections.abc import Mapping, Sequence
from pathlib import Path

from pydantic import BaseModel, Field, ValidationError

from earsight_models.checkpoint import write_whole
from earsight_server.errors import BadInput, BadSetup

from .classifier import NONE

FORMAT = 1
MAX_LABEL_LENGTH, MAX_LABELS = 60, 100
SKIP = ""
WORDS = {"none": NONE, NONE.casefold(): NONE, "-": NONE, "skip": SKIP, "?": SKIP, "": SKIP}


class _Content(BaseModel):
    format: int
    lesson: str = Field(pattern=r"^[0-9a-f]+$")
    answers: dict[str, str]  # By clip: its recording's fingerprint, and its place in samples.
    dangers: list[str] = []


class AnswerFile:
    def __init__(self, path: Path) -> None:
        self._path = path
        content = _Content(format=FORMAT, lesson=secrets.token_hex(4), answers={})
        if path.exists():
            try:
                content = _Content.model_validate_json(path.read_bytes())
            except ValidationError as error:
                cause = error.errors()[0]["msg"]
                raise BadSetup(f"{path} is damaged, or from a later Earsight: {cause}") from error
        if content.format > FORMAT:
            raise BadSetup(f"{path} has format {content.format}: upgrade Earsight")
        self.lesson, self.answers = content.lesson, content.answers
        self.dangers = content.dangers

    @property
    def labels(self) -> list[str]:
        """In the order in which they were first given."""
        return [each for each in dict.fromkeys(self.answers.values()) if each not in (NONE, SKIP)]

    def record(self, typed: Mapping[str, str]) -> None:
        """Takes all or none. A label that differs from another only in case is that one."""
        known = {label.casefold(): label for label in self.labels} | WORDS
        labels = {clip: tidy(text) for clip, text in typed.items()}
        answers = self.answers | {c: known.setdefault(t.casefold(), t) for c, t in labels.items()}
        if len(set(answers.values()) - {NONE, SKIP}) > MAX_LABELS:
            raise BadInput(f"at most {MAX_LABELS} sounds can be taught from one folder")
        self._save(answers, self.dangers)

    def mark_dangers(self, typed: Sequence[str]) -> None:
        """They stay dangers until others are given in their place, or "none" is."""
        known = {label.casefold(): label for label in self.labels} | {"none": NONE}
        for text in typed:
            if tidy(text).casefold() not in known:
                raise BadInput(f"no answer is {text!r}; there are: {', '.join(self.labels)}")
        if typed:
            self._save(self.answers, sorted({known[tidy(t).casefold()] for t in typed} - {NONE}))

    def _save(self, answers: dict[str, str], dangers: list[str]) -> None:
        content = _Content(format=FORMAT, lesson=self.lesson, answers=answers, dangers=dangers)
        write_whole(self._path, content.model_dump_json(indent=1).encode(), durable=True)
        self.answers, self.dangers = answers, dangers


def tidy(text: str) -> str:
    label = " ".join(unicodedata.normalize("NFC", text).split())
    if len(label) > MAX_LABEL_LENGTH:
        raise BadInput(f"a label can have at most {MAX_LABEL_LENGTH} characters")
    controls = any(unicodedata.category(each) == "Cc" for each in label)
    if label not in WORDS and (controls or not label[0].isalnum()):  # As a formula would begin.
        raise BadInput(f"the label {label!r} must be plain text that begins with a letter or digit")
    return label
