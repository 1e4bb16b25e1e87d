"""Carries one stream to a replica. If that is lost, a live stream goes on at another."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import aclosing
from typing import Any

from earsight_protos import earsight_pb2 as pb
from earsight_protos.limits import HEARTBEAT_SECONDS
from earsight_protos.statuses import Code

from ..backend import Responses
from ..pipeline.errors import Busy
from ..pipeline.scheduler import Asker
from ..splicing import Splicer
from .joining import Rejoiner
from .leg import Leg, Lost
from .replica import Sent, Watched

TRIES = (
    4  # Serve picks by counting calls, and so can pick a replica that is full. The last takes it.
)
MOVING_SECONDS, RETRY_SECONDS = 30.0, 0.25
MAX_UNSENT, MAX_UNSENT_BYTES = 64, 2**20
LIVE_HEARTBEAT_SECONDS, QUIET_BEATS = 1.0, 4


class Relay:
    def __init__(
        self,
        handle: Any,
        config: pb.StreamConfig,
        requests: AsyncIterator[pb.WatchRequest],
        asker: Asker,
    ) -> None:
        self._asker = asker
        self._handle, self._config, self._requests = handle, config, requests
        self._live, self._regular = config.mode == pb.MODE_LIVE, config.heartbeat_seconds
        if self._live:  # They show that the replica is alive.
            config.heartbeat_seconds = min(
                self._regular or LIVE_HEARTBEAT_SECONDS, LIVE_HEARTBEAT_SECONDS
            )
        self._splicer, self._rejoiner = Splicer(config.name, time.time()), Rejoiner()
        self._unsent: list[Sent] = []
        self._unsent_bytes = 0
        self._last: list[Sent] = []  # What ended the requests, for any later replica.
        self._added, self._taken = asyncio.Event(), asyncio.Event()
        self._asks: dict[int, pb.Answer] = {}
        self._ready = self._moving = False

    def stop(self, reason: Exception) -> None:
        self._end(reason)

    async def responses(self) -> Responses:
        reading, spoke = asyncio.create_task(self._read()), time.monotonic()
        try:
            async with aclosing(self._legs()) as responses:
                async for response in responses:
                    due = spoke + (self._regular or HEARTBEAT_SECONDS) - 0.1
                    if not response.HasField("heartbeat") or time.monotonic() >= due:
                        if response.HasField("heartbeat") or not self._regular:
                            spoke = time.monotonic()
                        yield response
        finally:
            reading.cancel()

    async def _legs(self) -> Responses:
        tries, deadline = 0, 0.0
        while True:
            try:
                async with aclosing(self._leg(choosy=tries < TRIES - 1)) as responses:
                    async for response in responses:
                        self._moving = False
                        yield response
                return
            except (Lost, Busy) as fault:
                tries += 1
                if self._ready and not self._moving:
                    for response in self._loose_ends():
                        yield response
                    if not (self._live and self._rejoiner.possible and isinstance(fault, Lost)):
                        raise
                    yield self._splicer.status(Code.MISSED, time.time())
                    self._moving, tries, deadline = True, 0, time.monotonic() + MOVING_SECONDS
                    self._unsent = [*self._last]
                    self._taken.set()
                elif time.monotonic() > deadline if self._ready else tries >= TRIES:
                    raise
                elif self._ready:
                    await asyncio.sleep(RETRY_SECONDS)

    async def _leg(self, choosy: bool) -> Responses:
        quiet = QUIET_BEATS * (self._config.heartbeat_seconds or HEARTBEAT_SECONDS)
        async with Leg(self._handle, Watched(self._config, self._asker, choosy)) as leg:
            results = leg.results(max(quiet, QUIET_BEATS))
            ready = await anext(results)
            if self._ready:
                self._rejoiner.restart()
                yield self._splicer.add(pb.WatchResponse(heartbeat=pb.Heartbeat()))
            else:
                self._ready, self._splicer.name = True, ready.stream
                yield self._splicer.add(ready)
            sending = asyncio.create_task(self._send(leg))
            try:
                async for response in results:
                    if response.HasField("answer") and response.answer.id in self._asks:
                        self._asks[response.answer.id] = response.answer
                        if response.answer.final:
                            del self._asks[response.answer.id]
                    yield self._splicer.add(response)
                    if sending.done():
                        sending.result()
            finally:
                if sending.done() and not sending.cancelled():
                    sending.exception()  # It was lost, as the results have been.
                sending.cancel()

    def _loose_ends(self) -> list[pb.WatchResponse]:
        answers = [pb.Answer(id=a.id, text=a.text, final=True) for a in self._asks.values()]
        self._asks.clear()
        return [*self._splicer.cut(), *(self._splicer.own(time.time(), answer=a) for a in answers)]

    async def _read(self) -> None:
        try:
            async for request in self._requests:
                if self._last:
                    return
                if request.HasField("verbosity"):
                    self._config.verbosity = request.verbosity
                elif request.HasField("ask"):
                    self._asks[request.ask.id] = pb.Answer(id=request.ask.id)
                elif self._moving:  # It would be stale by the time that it was seen.
                    continue
                self._unsent.append(request)
                self._unsent_bytes += request.ByteSize()
                self._added.set()
                if len(self._unsent) >= MAX_UNSENT or self._unsent_bytes >= MAX_UNSENT_BYTES:
                    self._taken.clear()
                    await self._taken.wait()
        except Exception as fault:
            return self._end(fault)
        self._end(None)

    def _end(self, last: Exception | None) -> None:
        if not self._last:
            self._last = [last]
            self._unsent.append(last)
            self._added.set()

    async def _send(self, leg: Leg) -> None:
        """Whatever has gathered during one call goes in the next."""
        begun = False
        while True:
            if not self._unsent:
                self._added.clear()
                await self._added.wait()
            items, self._unsent, self._unsent_bytes = self._unsent, [], 0
            self._taken.set()
            for item in items if self._live else ():
                if isinstance(item, pb.WatchRequest) and item.HasField("container"):
                    item.container = self._rejoiner.passed(item.container)
            if not begun:
                self._splicer.begin(time.time())
            begun = True
            await leg.send(items)
