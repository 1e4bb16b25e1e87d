"""A stream's latest spans, from which questions about the past are answered."""

import threading

from .kinds import Event, is_retracted, kind_of

KEPT = 256


class RecentEvents:
    """Any thread may use it. It holds what was too minor to be sent, too."""

    def __init__(self) -> None:
        self._spans: dict[int, Event] = {}  # The latest word of each, in the order of opening.
        self._lock = threading.Lock()

    def add(self, event: Event) -> None:
        if kind_of(event).is_span:
            with self._lock:
                self._spans[event.id] = event
                if is_retracted(event):
                    del self._spans[event.id]
                elif len(self._spans) > KEPT:
                    del self._spans[min(self._spans, key=lambda id: not self._spans[id].final)]

    def since(self, time: float) -> list[Event]:
        """Those that were still going on then, or have begun since."""
        with self._lock:
            return [each for each in self._spans.values() if not each.final or each.end >= time]
