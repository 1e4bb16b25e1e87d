"""Holds a camera's events back until they are stored, so that what was sent outlives a crash."""

import asyncio
from collections import deque
from collections.abc import Callable
from functools import partial

from earsight_protos import earsight_pb2 as pb
from earsight_protos.flat import event_of
from earsight_server.events.kinds import is_danger
from earsight_server.history.archive import Archive
from earsight_server.history.writing import add_event

# How long an event waits for a disk that does not answer. Storing takes under a millisecond.
DANGER_SECONDS, OTHER_SECONDS = 0.05, 3.0


class Outbox:
    """Events are sent in order. `report` is told whether they are stored, when that changes."""

    def __init__(
        self,
        archive: Archive,
        previous: str,
        send: Callable[[pb.WatchResponse, bytes | None], None],
        report: Callable[[bool], None],
    ) -> None:
        self._archive, self._previous, self._send, self._report = archive, previous, send, report
        self._held: deque[tuple[pb.WatchResponse, bytes | None]] = deque()
        self._last_stored = ""
        self._has_failed = self._is_stalled = self._told = False
        archive.on_fault.append(self._failed)

    def add(self, response: pb.WatchResponse, jpeg: bytes | None) -> None:
        seq, later = response.seq, asyncio.get_running_loop().call_later
        frame = jpeg if self._archive.keeps_frames and not self._told else None
        write = partial(add_event, response=response, previous=self._previous, jpeg=frame)
        self._previous = seq
        self._held.append((response, jpeg))
        self._archive.write(write, partial(self._stored, seq))
        if self._told:
            return self.release()
        if is_danger(event_of(response)):
            later(DANGER_SECONDS, self.release, seq)
        later(OTHER_SECONDS, self._overdue, seq)

    def release(self, last: str | None = None) -> None:
        """Sends those that are held, up to that one."""
        while self._held and (last is None or self._held[0][0].seq <= last):
            self._send(*self._held.popleft())

    def _stored(self, seq: str) -> None:
        self.release(seq)
        self._last_stored = seq
        if seq == self._previous:
            self._is_stalled = False
            self._update()

    def _overdue(self, seq: str) -> None:
        if self._last_stored < seq:
            self._is_stalled = True
            self._update()

    def _failed(self, has_failed: bool) -> None:
        self._has_failed, self._is_stalled = has_failed, False
        self._update()

    def _update(self) -> None:
        if self._told != (self._has_failed or self._is_stalled):
            self._told = not self._told
            self._report(not self._told)
