"""A camera's latest events and their frames, from which every subscriber reads. Plain policy."""

import re
from collections import deque
from collections.abc import Iterator
from itertools import islice

from earsight_protos import earsight_pb2 as pb
from earsight_protos.flat import event_of
from earsight_protos.statuses import MEANINGS

from ..pipeline.errors import BadInput, NotFound
from ..pipeline.outlet import cursor
from ..pipeline.sieve import Span


def parse_cursor(seq: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"([0-9]{1,20})-([0-9]{1,20})", seq)):
        raise BadInput(f"{seq[:50]!r} is not the seq of an event")
    return int(match[1]), int(match[2])


class History:
    """Events are numbered from 1, as their cursors are."""

    def __init__(self, epoch: int, events: int, frames: int) -> None:
        self.epoch, self.count = epoch, 0
        self._events: deque[pb.WatchResponse] = deque(maxlen=events)
        self._open: dict[int | str, pb.WatchResponse] = {}  # By id, or a fault by its topic.
        self._frames: dict[int, bytes] = {}  # By id.
        self._max_frames = frames

    def add(self, response: pb.WatchResponse, jpeg: bytes | None) -> None:
        self.count += 1
        self._events.append(response)
        event = event_of(response)
        key: int | str
        if isinstance(event, Span):
            key, stands = event.id, not event.final
        else:
            key, stands, _ = MEANINGS[event.code]
        self._open.pop(key, None)
        if stands:
            self._open[key] = response
        if jpeg:
            self._frames[event.id] = jpeg
        while len(self._frames) > self._max_frames:
            del self._frames[next(iter(self._frames))]

    @property
    def forgotten(self) -> int:
        return self.count - len(self._events)

    def standing(self) -> list[pb.WatchResponse]:
        """What has been told and has not ended, in order."""
        return list(self._open.values())

    def kept(self) -> Iterator[pb.WatchResponse]:
        return iter(self._events)

    def after(self, number: int) -> list[pb.WatchResponse]:
        return list(islice(reversed(self._events), self.count - number))[::-1]

    def frame(self, seq: str) -> bytes:
        wanted = cursor(*parse_cursor(seq))
        for response in (*self._events, *self._open.values()):
            event = event_of(response) if response.seq == wanted else None
            if isinstance(event, Span) and event.id in self._frames:
                return self._frames[event.id]
        raise NotFound(f"no frame is kept for the event {seq}")
