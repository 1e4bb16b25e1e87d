"""Makes one stream of several runs of the pipeline. Plain policy: the time is passed in.

A camera has a run for each connection, and a stream on a cluster has one for each replica that has
held it. Each run counts its ids, cursors and seconds from the start.
"""

from typing import Any

from earsight_protos import earsight_pb2 as pb
from earsight_protos.flat import event_of
from earsight_protos.statuses import status

from .cursors import cursor
from .kinds import Event, kind_of
from .standing import Standing


class Splicer:
    """Each `now` is in UTC."""

    def __init__(self, name: str, epoch: int, last_id: int = 0) -> None:
        self.name, self.epoch, self.position = name, epoch, 0.0
        self._count, self._first_id, self._last_id = 0, last_id, last_id
        self._began: float | None = None
        self._shift = 0.0
        self._standing = Standing()
        self._visited: dict[int, list[str]] = {}  # The zones of each open object, so far.

    @property
    def seq(self) -> str:
        return cursor(self.epoch, self._count)

    def begin(self, now: float) -> None:
        """Call it as a run's first media goes by."""
        self._began = now if self._began is None else self._began
        self._shift, self._first_id = max(self.position, now - self._began), self._last_id

    def add(self, response: pb.WatchResponse) -> pb.WatchResponse:
        self.shift(event := event_of(response))
        if kind_of(event).is_span:
            self._standing.add(response)
        if isinstance(event, pb.Object):
            before = self._visited.pop(event.id, [])
            if not event.final:
                self._visited[event.id] = [*dict.fromkeys([*before, *event.zones])]
        return self._numbered(response)

    def shift(self, event: Event) -> None:
        """From the run's own seconds and id to the stream's."""
        for field in {"start", "end", "position"}.intersection(event.DESCRIPTOR.fields_by_name):
            setattr(event, field, seconds := round(getattr(event, field) + self._shift, 3))
            self.position = max(self.position, seconds)
        if kind_of(event).is_span:
            event.id += self._first_id
            self._last_id = max(self._last_id, event.id)

    def cut(self) -> list[pb.WatchResponse]:
        """Closes what a run that was cut off has left open."""
        closings = [
            pb.WatchResponse.FromString(r.SerializeToString()) for r in self._standing.spans
        ]
        for event in map(event_of, closings):
            event.final, event.end = True, self.position
            if isinstance(event, pb.Object):
                event.zones[:] = self._visited.pop(event.id)
        self._standing = Standing()
        return [*map(self._numbered, closings)]

    def status(self, code: str, now: float) -> pb.WatchResponse:
        return self.own(now, status=status(code, self.position))

    def own(self, now: float, **event: Any) -> pb.WatchResponse:
        return self._numbered(self.aside("", now, **event))

    def aside(self, seq: str, now: float, **event: Any) -> pb.WatchResponse:
        """A response that takes no number of its own."""
        response = pb.WatchResponse(stream=self.name, seq=seq, **event)
        response.time.FromMilliseconds(round(now * 1000))
        return response

    def _numbered(self, response: pb.WatchResponse) -> pb.WatchResponse:
        self._count += not response.HasField("heartbeat")
        response.stream, response.seq = self.name, self.seq
        return response
