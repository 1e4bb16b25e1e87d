"""Stamps a stream's events with its name, a cursor and the time, and hands them on in order."""

import itertools
import threading
import time
from collections.abc import Callable

from earsight_protos import earsight_pb2 as pb
from earsight_server.media.clock import StreamClock
from earsight_server.media.picture import Picture
from earsight_server.metrics import Metrics

from .cursors import cursor, new_epoch
from .filters import SpanFilter
from .kinds import Event, is_danger, kind_of
from .recent import RecentEvents

Send = Callable[[pb.WatchResponse, Picture | None], None]


class Emitter:
    """Any of a stream's threads may emit."""

    def __init__(
        self, name: str, live: bool, send: Send, metrics: Metrics, clock: StreamClock
    ) -> None:
        self.name, self.live = name, live
        self.verbosity = pb.VERBOSITY_NORMAL  # Set by the thread that reads the requests.
        self._epoch = new_epoch()
        self._send, self._metrics, self._clock = send, metrics, clock
        self.recent = RecentEvents()
        self._count = 0
        self._ids = itertools.count(1)
        self._lock = threading.Lock()
        self._filter = SpanFilter(self._wants)

    def new_id(self) -> int:
        return next(self._ids)

    def observe_lag(self, track: str, position: float) -> None:
        if self.live:
            self._metrics.lag.labels(track).observe(max(0, time.time() - self._clock.utc(position)))

    def emit(self, event: Event, picture: Picture | None = None) -> None:
        """`picture` is what the event was told from, if that is not the latest one."""
        self.recent.add(event)
        with self._lock:
            if self._filter.passes(event):
                self._metrics.events.labels(kind_of(event).name).inc()
                self._count += 1
                self._send(self._response(event, cursor(self._epoch, self._count)), picture)

    def heartbeat(self, seq: str) -> pb.WatchResponse:
        return self._response(pb.Heartbeat(position=self._clock.position), seq)

    def _wants(self, event: Event) -> bool:
        return self.verbosity >= kind_of(event).verbosity or is_danger(event)

    def _response(self, event: Event, seq: str) -> pb.WatchResponse:
        response = pb.WatchResponse(stream=self.name, seq=seq, **{kind_of(event).name: event})
        if self.live:
            utc = self._clock.utc(event.start) if hasattr(event, "start") else time.time()
            response.time.FromMilliseconds(round(utc * 1000))
        return response
