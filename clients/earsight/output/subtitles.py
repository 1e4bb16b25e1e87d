"""Gathers a stream's events, and writes them as WebVTT or SRT."""

import html
from collections.abc import Iterable
from pathlib import Path

from earsight.events import Caption, Event, Speech, Status
from earsight.kinds import AnyEvent, is_retracted, kind_of
from earsight.voices import is_voice
from earsight_protos.statuses import topic_of

from .cues import Cue, description_cues, dialogue_cues, tag_cues
from .display import printable

SUFFIXES = (".vtt", ".srt")
STATUS_SECONDS = 3.0
# SRT has no escapes, and players take these for markup.
SRT_MARKUP = str.maketrans("<>{}\\", "\u2039\u203a()\u29f5")


class Subtitles:
    """The events of one stream, kept until they are written.

    An event that is still open lasts until the `position` that the stream has reached."""

    def __init__(self) -> None:
        self._events: dict[int | str, AnyEvent] = {}

    def __len__(self) -> int:
        return len(self._events)

    def add(self, event: Event) -> None:
        kind = kind_of(event)
        if not kind.subtitle:
            return
        told: AnyEvent = event
        key = told.id if kind.is_span else told.seq
        self._events[key] = told
        if is_retracted(told) or not printable(kind.words(told)).strip():
            del self._events[key]

    def descriptions(self, position: float) -> list[Cue]:
        """What was seen, alone."""
        return description_cues(_cue(e, position) for e in self._events.values() if _describes(e))

    def cues(self, position: float, described: bool = True) -> list[Cue]:
        """What was said and heard, and if `described`, what was seen."""
        events = self._events.values()
        said = [_cue(each, 0) for each in events if isinstance(each, Speech)]
        seen = [_cue(each, position) for each in events if described and _describes(each)]
        if said:  # Whatever is not in brackets is then taken for dialogue.
            seen = [c if c.text[0] == "[" else c._replace(text=f"[Seen: {c.text}]") for c in seen]
        tags = []
        for event in events:
            if not (isinstance(event, Speech) or _describes(event)):
                tag = _cue(event, position)
                if not (is_voice(event) and any(_overlap(tag, words) for words in said)):
                    tags.append(tag)
        return sorted([*dialogue_cues(said), *description_cues(seen), *tag_cues(tags)])


def _describes(event: Event) -> bool:
    of_the_view = isinstance(event, Status) and topic_of(event.code) == "view"
    return of_the_view or isinstance(event, Caption)


def _cue(event: AnyEvent, position: float) -> Cue:
    kind = kind_of(event)
    text = kind.subtitle.format(printable(kind.words(event)).strip())
    if not kind.is_span:
        return Cue(event.start, event.start + STATUS_SECONDS, text)
    return Cue(event.start, event.end if event.final else max(event.end, position), text)


def _overlap(one: Cue, other: Cue) -> bool:
    return one.start <= other.end and other.start <= one.end


def write_cues(cues: Iterable[Cue], path: Path) -> None:
    """The file appears whole."""
    vtt = path.suffix.lower() == ".vtt"
    blocks = ["WEBVTT\n"] * vtt
    for number, (start, end, text) in enumerate(cues, 1):
        times = f"{_stamp(start)} --> {_stamp(end)}"
        if vtt:
            blocks.append(f"{times}\n{html.escape(text, quote=False)}\n")
        else:
            blocks.append(f"{number}\n{times.replace('.', ',')}\n{text.translate(SRT_MARKUP)}\n")
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{path.name}.partial")
    partial.write_text("\n".join(blocks), "utf-8")
    partial.replace(path)


def _stamp(seconds: float) -> str:
    minutes, milliseconds = divmod(round(seconds * 1000), 60_000)
    return f"{minutes // 60:02}:{minutes % 60:02}:{milliseconds / 1000:06.3f}"
