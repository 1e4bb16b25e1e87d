"""A camera's latest events and their frames, from which every subscriber reads."""

from collections import deque
from itertools import islice
from typing import Protocol

from earsight_protos import earsight_pb2 as pb
from earsight_protos.flat import event_of
from earsight_server.errors import NotFound

from .cursors import cursor, parse_cursor
from .kinds import kind_of
from .standing import Standing


class EventStore(Protocol):
    """A place for one camera's history. Events are numbered from 1, as their cursors are."""

    epoch: int
    count: int

    @property
    def forgotten(self) -> int:
        """How many of the first events are no longer kept."""

    def add(self, response: pb.WatchResponse, jpeg: bytes | None) -> None: ...

    def after(self, number: int) -> list[pb.WatchResponse]:
        """Those that are kept."""

    def standing(self) -> list[pb.WatchResponse]:
        """What has been told and has not ended, in order, however long ago."""

    def frame(self, seq: str) -> bytes: ...


class MemoryStore:
    """Keeps the latest events and frames, until the server stops."""

    def __init__(self, epoch: int, events: int, frames: int) -> None:
        self.epoch, self.count = epoch, 0
        self._events: deque[pb.WatchResponse] = deque(maxlen=events)
        self._standing = Standing()
        self._frames: dict[int | str, bytes] = {}  # By id, or by seq where an object changed zones.
        self._max_frames = frames

    def add(self, response: pb.WatchResponse, jpeg: bytes | None) -> None:
        self.count += 1
        self._events.append(response)
        has_moved = self._standing.add(response) and response.HasField("object")
        if jpeg:
            self._frames[response.seq if has_moved else event_of(response).id] = jpeg
        while len(self._frames) > self._max_frames:
            del self._frames[next(iter(self._frames))]

    @property
    def forgotten(self) -> int:
        return self.count - len(self._events)

    def standing(self) -> list[pb.WatchResponse]:
        return list(self._standing)

    def after(self, number: int) -> list[pb.WatchResponse]:
        return list(islice(reversed(self._events), self.count - number))[::-1]

    def frame(self, seq: str) -> bytes:
        wanted = cursor(*parse_cursor(seq))
        if wanted in self._frames:
            return self._frames[wanted]
        for response in (*self._events, *self._standing):
            event = event_of(response) if response.seq == wanted else None
            if event and kind_of(event).is_span and event.id in self._frames:
                return self._frames[event.id]
        raise NotFound(f"no frame is kept for the event {seq}")
