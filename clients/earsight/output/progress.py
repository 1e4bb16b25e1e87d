"""The progress bar of several files."""

import os
import sys
from typing import NamedTuple

from .display import ProgressLine
from .line_breaks import width

BAR_WIDTH, USUAL_COLUMNS = 20, 80


class Part(NamedTuple):
    """One file's place in the whole work."""

    title: str
    done: float  # The share that came before it.
    share: float


class ProgressBar(ProgressLine):
    """How far all the files have come. It shows at once, or short files would never show it."""

    def __init__(self, seconds: float | None, part: Part) -> None:
        super().__init__(seconds, True, at_once=True)
        self._part = part

    def text(self) -> str:
        title, done, share = self._part
        done += share * min(self.position / self._seconds, 1) if self._seconds else 0
        bar = ("#" * int(done * BAR_WIDTH)).ljust(BAR_WIDTH, "-")
        text = f"[{bar}] {done:4.0%}  {title}, {super().text()}"
        columns = os.get_terminal_size(sys.stderr.fileno()).columns or USUAL_COLUMNS
        while width(text) >= columns:  # A line that wraps cannot be drawn over.
            text = text[:-1]
        return text
