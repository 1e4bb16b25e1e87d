"""Holds a client to the limits on how many calls it has, and how much and how seldom it sends."""

import asyncio
import time
from collections import Counter
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager

from earsight_protos import earsight_pb2 as pb
from earsight_server.errors import Busy, TimedOut

from .access import Grant

CONFIG_SECONDS = 10.0
BURST_SECONDS = 10.0
MAX_ASKS_A_SECOND = 10
MAX_DESCRIPTIONS = 64  # Waiting or under way.


class CallLimit:
    """Counts the calls of one kind, and refuses those past its limit or their token's. A token that
    is limited to some cameras gets only `share`, so that it cannot shut the owner out."""

    def __init__(self, limit: int, share: int, kind: str) -> None:
        self._limit, self._share, self._kind = limit, share, kind
        self._taken: Counter[str] = Counter()

    @property
    def taken(self) -> int:
        return self._taken.total()

    @contextmanager
    def one(self, grant: Grant) -> Iterator[None]:
        if self.taken >= self._limit:
            raise Busy(f"the server is at its limit of {self._limit} {self._kind}")
        most = (
            self._share
            if grant.max_streams is None and grant.cameras is not None
            else grant.max_streams
        )
        if most is not None and self._taken[grant.name] >= most:
            raise Busy(f"this token is at its limit of {most} {self._kind}")
        self._taken[grant.name] += 1
        try:
            yield
        finally:
            self._taken[grant.name] -= 1


class RateLimit:
    """So much a second, with BURST_SECONDS of it in hand. Plain policy."""

    def __init__(self, limit: float, now: float) -> None:
        self._limit, self._time, self._in_hand = limit, now, limit * BURST_SECONDS

    def allows(self, amount: float, now: float) -> bool:
        earned = self._in_hand + (now - self._time) * self._limit
        self._time, self._in_hand = now, min(earned, self._limit * BURST_SECONDS) - amount
        return self._in_hand >= 0


@asynccontextmanager
async def timeout(seconds: float, fault: str) -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(seconds):
            yield
    except TimeoutError:
        raise TimedOut(f"{fault} for {seconds:g} s") from None


async def rate_limited(
    requests: AsyncIterator[pb.WatchRequest], live: bool, megabits: float, idle_seconds: float
) -> AsyncIterator[pb.WatchRequest]:
    """A file is held back by flow control, and so has no rate to exceed."""
    bits, asks = (RateLimit(each, time.monotonic()) for each in (megabits * 1e6, MAX_ASKS_A_SECOND))
    while True:
        async with timeout(idle_seconds, "the client has sent nothing"):
            request = await anext(requests, None)
        if request is None:
            return
        if live and not bits.allows(8 * request.ByteSize(), time.monotonic()):
            raise Busy(f"a live stream may send at most {megabits:g} Mbit/s")
        if live and request.HasField("ask") and not asks.allows(1, time.monotonic()):
            raise Busy(f"a live stream may ask at most {MAX_ASKS_A_SECOND} times a second")
        yield request
