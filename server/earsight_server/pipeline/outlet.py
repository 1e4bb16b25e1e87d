"""Stamps a stream's events with its name, a cursor and the time, and hands them on in order."""

import itertools
import math
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from earsight_protos import earsight_pb2 as pb

from .metrics import Metrics
from .picture import Picture
from .sieve import Sieve, Span, is_danger

Event = pb.Ready | pb.Caption | pb.Sound | pb.Scene | pb.Scores | pb.Status | pb.Answer
Send = Callable[[pb.WatchResponse, Picture | None], None]
MAX_SLEW = 0.001  # Far more than a source's clock strays by, and far less than a real lag grows.
MAX_PICTURE_AGE = 5.0


def cursor(epoch: int, count: int) -> str:
    return f"{epoch}-{count:010d}"


@dataclass
class Present:
    """The latest that a stream has seen and heard."""

    position: float = 0.0
    picture: Picture | None = None
    seen_at: float = -math.inf  # On the monotonic clock.
    power: float = math.nan  # The mean square of the samples.
    hears_danger: bool = False
    has_video: bool = False
    video_paused: bool = False  # For want of room.
    work: float = 0.0  # All that it has cost, in seconds of the whole machine.

    def charge(self, work: float) -> None:
        self.work += work

    def show(self, picture: Picture | None) -> None:
        self.picture, self.seen_at, self.has_video = picture, time.monotonic(), True

    def fresh_picture(self) -> Picture | None:
        return self.picture if time.monotonic() - self.seen_at <= MAX_PICTURE_AGE else None


class Outlet:
    def __init__(
        self, name: str, live: bool, send: Send, metrics: Metrics, present: Present | None = None
    ) -> None:
        self.name, self.live, self.present = name, live, present or Present()
        self.verbosity = pb.VERBOSITY_NORMAL
        self._epoch = time.time_ns() // 1000
        self._send, self._metrics = send, metrics
        self._count = 0
        self._ids = itertools.count(1)
        self._lock = threading.Lock()
        self._sieve = Sieve(self._wants)
        self._origin: float | None = None  # The UTC time of media time 0.

    def new_id(self) -> int:
        return next(self._ids)

    def reached(self, position: float) -> None:
        origin, most = time.time() - position, MAX_SLEW * (position - self.present.position)
        if self._origin is None:
            self._origin = origin
        elif most > 0:
            self._origin += min(max(origin - self._origin, -most), most)
        self.present.position = max(self.present.position, position)

    def observe_lag(self, track: str, position: float) -> None:
        if self.live and self._origin is not None:
            self._metrics.lag.labels(track).observe(max(0, time.time() - self._origin - position))

    def emit(self, event: Event, picture: Picture | None = None) -> None:
        """`picture` is what the event was told from, if that is not the present one."""
        with self._lock:
            if self._sieve.passes(event):
                kind = type(event).__name__.lower()
                self._metrics.events.labels(kind).inc()
                self._count += 1
                self._send(self._response(getattr(event, "start", None), **{kind: event}), picture)

    def heartbeat(self, seq: str) -> pb.WatchResponse:
        response = self._response(None, heartbeat=pb.Heartbeat(position=self.present.position))
        response.seq = seq
        return response

    def _wants(self, event: Span) -> bool:
        """Captions are held back before they are computed, and not here."""
        if isinstance(event, pb.Sound):
            return self.verbosity != pb.VERBOSITY_QUIET or is_danger(event)
        return isinstance(event, pb.Caption) or self.verbosity == pb.VERBOSITY_NORMAL

    def _response(self, start: float | None, **event: Any) -> pb.WatchResponse:
        response = pb.WatchResponse(stream=self.name, seq=cursor(self._epoch, self._count), **event)
        if self.live:
            utc = time.time() if start is None or self._origin is None else self._origin + start
            response.time.FromMilliseconds(round(utc * 1000))
        return response
