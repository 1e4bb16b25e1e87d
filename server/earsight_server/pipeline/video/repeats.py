"""Gives captioned events their ids, and never says the same thing twice in a row. Plain policy."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from earsight_protos.earsight_pb2 import Caption
from earsight_protos.gist import gist

from .timeline import Closed, Opened


@dataclass
class _Told:
    id: int
    text: str
    start: float
    end: float
    kept: bool = False  # Whether any of the timeline's events behind it has been confirmed.


class RepeatMerger:
    """An event whose caption repeats that of the open one before it becomes part of that one."""

    def __init__(self, new_id: Callable[[], int]) -> None:
        self._new_id = new_id
        self._open: dict[int, _Told] = {}

    def opened(self, event: Opened, text: str) -> Iterator[Caption]:
        for told in self._open.values():
            if gist(told.text) == gist(text):
                self._open[event.key] = told
                return
        told = self._open[event.key] = _Told(self._new_id(), text, event.start, event.now)
        yield Caption(id=told.id, start=told.start, end=told.end, text=text)

    def closed(self, event: Closed, revised: str | None = None) -> Iterator[Caption]:
        told = self._open.pop(event.key, None)
        if told is None:
            return
        alone = told not in self._open.values()
        if not event.retracted:
            if not told.kept:
                told.start = event.start
                told.text = (alone and revised) or told.text
            told.end, told.kept = event.end, True
        if alone:
            yield Caption(
                id=told.id,
                start=told.start,
                end=told.end,
                final=True,
                text=told.text,
                retracted=not told.kept,
            )
