"""Events as lines for a person to read."""

import sys
import time
from collections.abc import Iterable

from earsight.events import Answer, Caption, Event, Ready, Scene, Scores, Status

QUIET_SECONDS = 1.0


def _clock(seconds: float) -> str:
    minutes, tenths = divmod(round(seconds * 10), 600)
    return f"{minutes}:{tenths / 10:04.1f}"


def readable(event: Event, live: bool, said: dict[int, str]) -> str | None:
    """A file's events are shown once closed, with their spans. A live source's are shown as they
    open, and again only to correct them; `said` carries what is open from call to call."""
    if isinstance(event, Ready):
        return None
    if isinstance(event, Answer):
        return _line(_clock(event.start), "answer", event.text) if event.final else None
    if isinstance(event, Status):
        return _line(_clock(event.start), "status", event.text)
    if isinstance(event, Scores):
        scores = "; ".join(f"{label} {score:.2f}" for label, score in event.scores.items())
        return _line(_clock(event.start), "scores", scores or "silence")
    if isinstance(event, Caption):
        kind, text, retracted = "seen", event.text, event.retracted
    elif isinstance(event, Scene):
        kind, text, retracted = "scene", event.label, False
    else:
        danger = event.priority == "danger"
        kind, text, retracted = "DANGER" if danger else "heard", event.label, False
    span = f"{_clock(event.start)}-{_clock(event.end)}"
    if not live:
        return _line(span, kind, text) if event.final and not retracted else None
    if not event.final:
        said[event.id] = text
        return _line(_clock(event.start), kind, text)
    opening = said.pop(event.id, None)
    if retracted:
        return _line(span, "not new", text)
    return None if opening == text else _line(span, "revised", text)


def _line(when: str, kind: str, text: str) -> str:
    return f"{when:<15} {kind:<7} {printable(text)}"


def printable(text: str) -> str:
    """A caption can quote what the camera saw, so it must not be able to drive the terminal."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


class ProgressLine:
    """How far into a recording the server is. It shows only on a terminal, and only when the
    wait is long enough to wonder about."""

    def __init__(self, seconds: float | None, wanted: bool) -> None:
        self.position, self._seconds = 0.0, seconds
        self._wanted, self._shown = wanted and sys.stderr.isatty(), ""
        self._due: float | None = None

    def reach(self, position: float) -> None:
        self.position = max(self.position, position)
        self._due = self._due or time.monotonic() + QUIET_SECONDS
        self.show()

    def show(self) -> None:
        if self._wanted and self._due and time.monotonic() >= self._due:
            text = _clock(self.position)
            if self._seconds:
                text += f" of {_clock(self._seconds)} ({min(self.position / self._seconds, 1):.0%})"
            self._write(text)

    def clear(self) -> None:
        if self._shown:
            self._write("")

    def _write(self, text: str) -> None:
        print(f"\r{text:<{len(self._shown)}}\r", end="", file=sys.stderr, flush=True)
        self._shown = text


def show(events: Iterable[Event], as_json: bool, live: bool, progress: ProgressLine) -> bool:
    """Says whether there was anything to show."""
    said: dict[int, str] = {}
    shown = False
    for event in events:
        if line := event.to_json() if as_json else readable(event, live, said):
            progress.clear()
            print(line, flush=True)
            progress.show()
            shown = True
    return shown
