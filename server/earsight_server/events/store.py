"""A camera's latest events and their frames, from which every subscriber reads."""

from collections import deque
from itertools import islice
from typing import Protocol

from earsight_protos import earsight_pb2 as pb
from earsight_protos.flat import event_of

from .cursors import cursor
from .kinds import kind_of
from .standing import Standing


class EventStore(Protocol):
    """What a subscription reads a camera's events from. They are numbered from 1 in each run."""

    epoch: int

    @property
    def seq(self) -> str:
        """That of the latest event."""

    @property
    def forgotten(self) -> str:
        """The seq of the latest event that is not here. It is empty if none is known."""

    def after(self, number: int) -> list[pb.WatchResponse]:
        """Those that are kept."""

    def standing(self) -> list[pb.WatchResponse]:
        """What has been told and has not ended, in order, however long ago."""


class MemoryStore:
    """Keeps the latest events and frames. `earlier` is the last seq of the last run."""

    def __init__(self, epoch: int, events: int, frames: int, earlier: str = "") -> None:
        self.epoch, self.count, self._earlier = epoch, 0, earlier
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
    def seq(self) -> str:
        return cursor(self.epoch, self.count)

    @property
    def forgotten(self) -> str:
        number = self.count - len(self._events)
        return cursor(self.epoch, number) if number else self._earlier

    def standing(self) -> list[pb.WatchResponse]:
        return list(self._standing)

    def after(self, number: int) -> list[pb.WatchResponse]:
        return list(islice(reversed(self._events), self.count - number))[::-1]

    def has_frame(self, id: int) -> bool:
        return id in self._frames

    def frame(self, seq: str) -> bytes | None:
        if seq in self._frames:
            return self._frames[seq]
        for response in (*self._events, *self._standing):
            if response.seq == seq and kind_of(event := event_of(response)).is_span:
                return self._frames.get(event.id)
        return None
