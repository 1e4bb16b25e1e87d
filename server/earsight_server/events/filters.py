"""Lets through the events that a listener wants, and never leaves one open. Plain policy."""

from collections.abc import Callable

from .kinds import Event, kind_of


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
