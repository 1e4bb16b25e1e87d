"""Lets through the events that a listener wants, and never leaves one open. Plain policy."""

from collections.abc import Callable, Collection, Sequence

from earsight_protos import earsight_pb2 as pb
from earsight_server.config.tables import hint
from earsight_server.errors import BadInput

from .kinds import Event, kind_of

MAX_WORDS, MAX_WORD_LENGTH = 256, 100


def require_filter(wanted: pb.EventFilter, types: Sequence[str]) -> None:
    for name in set(wanted.types).difference(types):
        advice = hint(name[:40], types) or f"; there are: {', '.join(types)}"
        raise BadInput(f"there is no type {name[:40]!r}{advice}")
    if not 0 <= wanted.min_score <= 1:
        raise BadInput("filter.min_score must be from 0 to 1")
    if len(wanted.words) > MAX_WORDS or any(len(each) > MAX_WORD_LENGTH for each in wanted.words):
        raise BadInput(f"a filter may have {MAX_WORDS} words, of {MAX_WORD_LENGTH} characters each")


def require_zones(wanted: pb.EventFilter, zones: Collection[str]) -> None:
    for name in set(wanted.zones).difference(zones):
        advice = hint(name[:40], zones) or f"; there are: {', '.join(zones) or 'none'}"
        raise BadInput(f"there is no zone {name[:40]!r}{advice}")


class SpanFilter:
    """An open span can be told again, as an object is when its zones change. With `once`, only the
    first telling that is wanted passes, and the closing."""

    def __init__(self, wants: Callable[[Event], bool], once: bool = False) -> None:
        self._wants, self._once = wants, once
        self._passed: set[int] = set()

    def passes(self, event: Event) -> bool:
        if not kind_of(event).is_span:
            return True
        if self._once and not event.final and event.id in self._passed:
            return False
        passes = event.id in self._passed or self._wants(event)
        if event.final:
            self._passed.discard(event.id)
        elif passes:
            self._passed.add(event.id)
        return passes
