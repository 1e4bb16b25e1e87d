"""Watches one source for `earsight watch`: it prints the events, and writes the subtitles."""

import sys
import threading
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import grpc

from earsight.client import Client
from earsight.errors import EarsightError
from earsight.events import Event, Ready
from earsight.media import Options
from earsight.output.destinations import Destination
from earsight.output.display import ProgressLine, show
from earsight.output.subtitles import Subtitles, write_cues
from earsight.sources.opening import Source

NOTHING = "Nothing was seen, and no known sound was heard."
REFUSALS = (grpc.StatusCode.INVALID_ARGUMENT, grpc.StatusCode.FAILED_PRECONDITION)

Events = Generator[Event, None, None]


class Output(NamedTuple):
    """One file of subtitles."""

    path: Path
    destination: Destination
    is_kept: bool  # It is there already, and is not to be replaced.


class NotAccepted(EarsightError):
    """The server failed before it had any of the source, so the source is not at fault."""


class Watcher:
    """With `hopes_for_speech`, it asks for speech too, and does without if the server has none."""

    def __init__(
        self, connect: Callable[[], Client], options: Options, hopes_for_speech: bool, as_json: bool
    ) -> None:
        self.as_json = as_json
        self._connect, self._options = connect, options
        self._client: Client | None = None  # No server is started until a source has opened.
        self._hopes_for_speech = hopes_for_speech and not options.get("speech")

    def watch(self, source: Source, outputs: Sequence[Output], progress: ProgressLine) -> bool:
        """Says whether there was anything to show."""
        ready, rest = self._begin(source, progress)
        with closing(rest), closing(_subtitled(ready, rest, outputs, progress)) as events:
            try:
                return show(events, self.as_json, source.live, progress)
            except EarsightError as error:
                if error.code == grpc.StatusCode.UNAVAILABLE:
                    self._client = None  # So the next source starts another server.
                raise
            finally:
                progress.clear()

    def _begin(self, source: Source, progress: ProgressLine) -> tuple[Ready, Events]:
        if not self._hopes_for_speech:
            return self._accepted(source, progress, self._options)
        try:
            return self._accepted(source, progress, self._options | {"speech": True})
        except NotAccepted as refusal:
            if refusal.code not in REFUSALS:
                raise
            begun = self._accepted(source, progress, self._options)
            self._hopes_for_speech = False
            progress.clear()
            print(f"The subtitles get no dialogue: {refusal}", file=sys.stderr)
            return begun

    def _accepted(
        self, source: Source, progress: ProgressLine, options: Options
    ) -> tuple[Ready, Events]:
        """Nothing of the source is used up until then, since a pipe cannot be read again."""
        answered, ready = threading.Event(), None

        def chunks() -> Iterator[bytes]:
            answered.wait()
            if ready:
                yield from source.chunks

        try:
            self._client = self._client or self._connect()
            events = self._client.stream(
                chunks(),
                live=source.live,
                name=source.name,
                on_position=progress.advance,
                **options,
            )
            if not isinstance(ready := next(events, None), Ready):
                raise EarsightError("the server ended the call")
            return ready, events
        except EarsightError as error:
            raise NotAccepted(str(error), error.code, error.retry_after) from None
        except OSError as error:  # A certificate cannot be read.
            raise NotAccepted(str(error)) from None
        finally:
            answered.set()


def _subtitled(
    ready: Ready, events: Iterable[Event], outputs: Sequence[Output], progress: ProgressLine
) -> Events:
    """A run that is cut short writes what it has. One that has nothing leaves old files alone."""
    subtitles, ended = Subtitles(), False
    try:
        yield ready
        for event in events:
            if outputs:
                subtitles.add(event)
            yield event
        ended = True
    finally:
        if ended or subtitles:
            _write(subtitles, outputs, progress, ended)


def _write(
    subtitles: Subtitles, outputs: Sequence[Output], progress: ProgressLine, whole: bool
) -> None:
    apart = any(each.destination.of_descriptions for each in outputs)
    for path, destination, _ in (each for each in outputs if not each.is_kept):
        if not (whole or destination.is_named):  # Or the next run would take it for finished.
            path = path.with_suffix(f".unfinished{path.suffix}")
            print(f"What there is so far goes to {path}", file=sys.stderr)
        if destination.of_descriptions:
            write_cues(subtitles.descriptions(progress.position), path)
        else:
            write_cues(subtitles.cues(progress.position, described=not apart), path)
