"""Carries one stream to a replica. If that is lost, a live stream goes on at another."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import aclosing
from typing import Any

from earsight_protos import earsight_pb2 as pb
from earsight_protos.limits import HEARTBEAT_SECONDS
from earsight_protos.statuses import Code
from earsight_server.errors import Busy
from earsight_server.events.cursors import new_epoch
from earsight_server.events.splicing import Splicer
from earsight_server.runtime.scheduler import Asker
from earsight_server.serving.backend import Responses

from .failover import Action, Failover
from .rejoining import Rejoiner
from .replica import Sent, Watched
from .replica_call import ReplicaCall, ReplicaLost

RETRY_SECONDS = 0.25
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
        self._splicer, self._rejoiner = Splicer(config.name, new_epoch()), Rejoiner()
        self._unsent: list[Sent] = []
        self._unsent_bytes = 0
        self._last: list[Sent] = []  # What ended the requests, for any later replica.
        self._added, self._taken = asyncio.Event(), asyncio.Event()
        self._asks: dict[int, pb.Answer] = {}
        self._failover = Failover()

    def stop(self, reason: Exception) -> None:
        self._end(reason)

    async def responses(self) -> Responses:
        reading, spoke = asyncio.create_task(self._read()), time.monotonic()
        try:
            async with aclosing(self._at_each_replica()) as responses:
                async for response in responses:
                    due = spoke + (self._regular or HEARTBEAT_SECONDS) - 0.1
                    if not response.HasField("heartbeat") or time.monotonic() >= due:
                        if response.HasField("heartbeat") or not self._regular:
                            spoke = time.monotonic()
                        yield response
        finally:
            reading.cancel()

    async def _at_each_replica(self) -> Responses:
        while True:
            try:
                async with aclosing(self._at_one_replica()) as responses:
                    async for response in responses:
                        self._failover.answered()
                        yield response
                return
            except (ReplicaLost, Busy) as fault:
                can_move = self._live and self._rejoiner.possible and isinstance(fault, ReplicaLost)
                action = self._failover.failed(can_move, time.monotonic())
                if action in (Action.MOVE, Action.CLOSE):
                    for response in self._loose_ends():
                        yield response
                if action in (Action.CLOSE, Action.GIVE_UP):
                    raise
                if action == Action.MOVE:
                    self._unsent = [*self._last]
                    self._taken.set()
                    yield self._splicer.status(Code.MISSED, time.time())
                elif action == Action.WAIT:
                    await asyncio.sleep(RETRY_SECONDS)

    async def _at_one_replica(self) -> Responses:
        quiet = QUIET_BEATS * (self._config.heartbeat_seconds or HEARTBEAT_SECONDS)
        async with ReplicaCall(
            self._handle, Watched(self._config, self._asker, self._failover.is_choosy)
        ) as call:
            results = call.results(max(quiet, QUIET_BEATS))
            ready = await anext(results)
            if self._failover.has_begun:
                self._rejoiner.restart()
                yield self._splicer.add(pb.WatchResponse(heartbeat=pb.Heartbeat()))
            else:
                self._splicer.name = ready.stream
                yield self._splicer.add(ready)
            sending = asyncio.create_task(self._send(call))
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
                elif self._failover.is_moving:  # It would be stale by the time that it was seen.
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

    async def _send(self, call: ReplicaCall) -> None:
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
            await call.send(items)
