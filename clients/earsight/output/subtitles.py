"""Gathers a stream's events, and writes them as WebVTT or SRT."""

import html
from pathlib import Path
from typing import NamedTuple

from earsight.events import Event
from earsight.kinds import AnyEvent, is_retracted, kind_of

from .display import printable

SUFFIXES = (".vtt", ".srt")
MIN_SECONDS, STATUS_SECONDS = 1.0, 3.0  # For long enough to be read.
# SRT has no escapes, and players take these for markup.
SRT_MARKUP = str.maketrans("<>{}\\", "\u2039\u203a()\u29f5")


class _Cue(NamedTuple):
    """One subtitle."""

    start: float
    end: float
    text: str


class Subtitles:
    """The cues of one stream, kept until they are written."""

    def __init__(self) -> None:
        self._cues: dict[int | str, _Cue] = {}
        self._open: set[int] = set()

    def __len__(self) -> int:
        return len(self._cues)

    def add(self, event: Event) -> None:
        kind = kind_of(event)
        if not kind.subtitle:
            return
        told: AnyEvent = event
        text = kind.subtitle.format(printable(kind.words(told)))
        if not kind.is_span:
            self._cues[told.seq] = _Cue(told.start, told.start + STATUS_SECONDS, text)
            return
        self._cues[told.id] = _Cue(told.start, told.end, text)
        (self._open.discard if told.final else self._open.add)(told.id)
        if is_retracted(told):
            del self._cues[told.id]

    def write(self, path: Path, position: float) -> None:
        """An event that is still open lasts until `position`. The file appears whole."""
        vtt = path.suffix.lower() == ".vtt"
        cues = sorted(
            cue._replace(end=max(cue.end, cue.start + MIN_SECONDS, position * (key in self._open)))
            for key, cue in self._cues.items()
        )
        blocks = ["WEBVTT\n"] * vtt
        for number, (start, end, text) in enumerate(cues, 1):
            times = f"{_stamp(start)} --> {_stamp(end)}"
            if vtt:
                blocks.append(f"{times}\n{html.escape(text, quote=False)}\n")
            else:
                blocks.append(
                    f"{number}\n{times.replace('.', ',')}\n{text.translate(SRT_MARKUP)}\n"
                )
        partial = path.with_name(f"{path.name}.partial")
        partial.write_text("\n".join(blocks), "utf-8")
        partial.replace(path)


def _stamp(seconds: float) -> str:
    minutes, milliseconds = divmod(round(seconds * 1000), 60_000)
    return f"{minutes // 60:02}:{minutes % 60:02}:{milliseconds / 1000:06.3f}"
