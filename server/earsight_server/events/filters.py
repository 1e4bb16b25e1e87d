"""Lets through the events that a listener wants, and never leaves one open. Plain policy."""

from collections.abc import Callable

from .kinds import Event, kind_of


class SpanFilter:
    def __init__(self, wants: Callable[[Event], bool]) -> None:
        self._wants = wants
        self._passed: set[int] = set()

    def passes(self, event: Event) -> bool:
        if not kind_of(event).is_span:
            return True
        passes = event.id in self._passed or self._wants(event)
        if event.final:
            self._passed.discard(event.id)
        elif passes:
            self._passed.add(event.id)
        return passes
