"""Stamps a stream's events with its name, a cursor and the time, and hands them on in order."""

import itertools
import threading
import time
from collections.abc import Callable
from typing import Any

from earsight_protos import earsight_pb2 as pb

from .metrics import Metrics

Event = pb.Ready | pb.Caption | pb.Sound | pb.Scene | pb.Scores | pb.Status


class Outlet:
    def __init__(
        self, name: str, live: bool, send: Callable[[pb.WatchResponse], None], metrics: Metrics
    ) -> None:
        self.live = live
        self._name, self._send, self._metrics = name, send, metrics
        self._epoch = time.time_ns() // 1000
        self._count = 0
        self._ids = itertools.count(1)
        self._lock = threading.Lock()
        self._position = 0.0
        self._origin: float | None = None  # The UTC time of media time 0.

    def new_id(self) -> int:
        return next(self._ids)

    def reached(self, position: float) -> None:
        self._position = max(self._position, position)
        if self._origin is None:
            self._origin = time.time() - position

    def observe_lag(self, track: str, position: float) -> None:
        if self.live and self._origin is not None:
            self._metrics.lag.labels(track).observe(max(0, time.time() - self._origin - position))

    def emit(self, event: Event) -> None:
        kind = type(event).__name__.lower()
        self._metrics.events.labels(kind).inc()
        with self._lock:
            self._count += 1
            self._send(self._response(getattr(event, "start", None), **{kind: event}))

    def heartbeat(self, seq: str) -> pb.WatchResponse:
        response = self._response(None, heartbeat=pb.Heartbeat(position=self._position))
        response.seq = seq
        return response

    def _response(self, start: float | None, **event: Any) -> pb.WatchResponse:
        seq = f"{self._epoch}-{self._count:010d}"
        response = pb.WatchResponse(stream=self._name, seq=seq, **event)
        if self.live:
            utc = time.time() if start is None or self._origin is None else self._origin + start
            response.time.FromMilliseconds(round(utc * 1000))
        return response
