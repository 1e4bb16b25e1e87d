"""Lets through the events that a listener wants, and never leaves one open. Plain policy."""

from collections.abc import Callable

from earsight_protos import earsight_pb2 as pb

Span = pb.Caption | pb.Sound | pb.Scene


def is_danger(event: object) -> bool:
    return isinstance(event, pb.Sound) and event.priority == pb.PRIORITY_DANGER


class Sieve:
    def __init__(self, wants: Callable[[Span], bool]) -> None:
        self._wants = wants
        self._open: set[int] = set()

    def passes(self, event: object) -> bool:
        if not isinstance(event, Span):
            return True
        passes = event.id in self._open or self._wants(event)
        if event.final:
            self._open.discard(event.id)
        elif passes:
            self._open.add(event.id)
        return passes
