"""Events as lines for a person to read."""

import sys
import time
from collections.abc import Iterable
from datetime import timedelta

from earsight.events import Event
from earsight.kinds import AnyEvent, is_retracted, kind_of

from .line_breaks import width

QUIET_SECONDS = 1.0
JOINERS = "\u200c\u200d"  # They print nothing, but Persian and Indic words are spelt with them.


def _clock(seconds: float) -> str:
    minutes, tenths = divmod(round(seconds * 10), 600)
    return f"{minutes}:{tenths / 10:04.1f}"


def readable(event: Event, live: bool, said: dict[int, str], by_clock: bool = False) -> str | None:
    """A file's events are shown once closed, with their spans. A live source's are shown as they
    open, and again only to correct them or to say that an object has left;
    `said` carries what is open from call to call."""
    kind = kind_of(event)
    if not kind.heading:
        return None
    told: AnyEvent = event
    text, start = kind.words(told), _clock(told.start)
    span = f"{start}-{_clock(getattr(told, 'end', 0))}"
    if by_clock and event.time:  # A departure is news at its end, and a correction of its start.
        start, end = _times_of_day(event)
        span = end if kind.closing else start
    if not kind.is_span:
        return _line(start, kind.heading, text) if getattr(told, "final", True) else None
    if not live:
        return _line(span, kind.heading, text) if told.final and not is_retracted(told) else None
    if not told.final:
        said[told.id] = text
        return _line(start, kind.heading, text)
    opening = said.pop(told.id, None)
    if is_retracted(told):
        return _line(span, "not new", text)
    if kind.closing:
        return _line(span, kind.closing, text)
    return None if opening == text else _line(span, "revised", text)


def stored_line(event: AnyEvent, with_camera: bool) -> str:
    kind, (start, end) = kind_of(event), _times_of_day(event)
    span = f"{start}-{end if event.final else 'now'}" if kind.is_span else start
    camera = f" {printable(event.stream):<10}" * with_camera
    when = f"{event.time.astimezone():%Y-%m-%d} {span:<17}{camera}"
    return _line(when, kind.heading, kind.words(event))


def _times_of_day(event: AnyEvent) -> tuple[str, str]:
    """Its start and end, in this machine's time zone."""
    end = event.time + timedelta(seconds=getattr(event, "end", event.start) - event.start)
    return f"{event.time.astimezone():%H:%M:%S}", f"{end.astimezone():%H:%M:%S}"


def _line(when: str, heading: str, text: str) -> str:
    return f"{when:<15} {heading:<7} {printable(text)}"


def printable(text: str) -> str:
    """A caption can quote what the camera saw, so it must not be able to drive the terminal."""
    return "".join(each if each.isprintable() or each in JOINERS else " " for each in text)


class ProgressLine:
    """How far into a recording the server is. It shows only on a terminal, and only when the
    wait is long enough to wonder about."""

    def __init__(self, seconds: float | None, wanted: bool, at_once: bool = False) -> None:
        self.position, self._seconds = 0.0, seconds
        self._wanted, self._shown = wanted and sys.stderr.isatty(), ""
        self._due = time.monotonic() if at_once else None

    def advance(self, position: float) -> None:
        self.position = max(self.position, position)
        self._due = self._due or time.monotonic() + QUIET_SECONDS
        self.redraw()

    def redraw(self) -> None:
        if self._wanted and self._due and time.monotonic() >= self._due:
            self._write(self.text())

    def text(self) -> str:
        text = _clock(self.position)
        if self._seconds:
            text += f" of {_clock(self._seconds)} ({min(self.position / self._seconds, 1):.0%})"
        return text

    def clear(self) -> None:
        if self._shown:
            self._write("")

    def _write(self, text: str) -> None:
        spaces = " " * (width(self._shown) - width(text))
        print(f"\r{text}{spaces}\r", end="", file=sys.stderr, flush=True)
        self._shown = text


def show(
    events: Iterable[Event],
    as_json: bool,
    live: bool,
    progress: ProgressLine,
    by_clock: bool = False,
) -> bool:
    """Says whether there was anything to show."""
    said: dict[int, str] = {}
    shown = False
    for event in events:
        if line := event.to_json() if as_json else readable(event, live, said, by_clock):
            progress.clear()
            print(line, flush=True)
            progress.redraw()
            shown = True
    return shown
