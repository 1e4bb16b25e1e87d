"""One long call to one replica."""

import asyncio
import secrets
from collections.abc import AsyncIterator, Awaitable
from itertools import count
from typing import Any, Self

from ray.exceptions import RayError, RayTaskError
from ray.serve.exceptions import RayServeException

from earsight_server.errors import Unavailable
from earsight_server.logs import stream_id

from .replica import CameraMessage, Sent, Watched, deliver

PLACING_SECONDS, DELIVERY_SECONDS = 4.0, 5.0
MAX_BACKLOG_BYTES, BACKLOG_POLL_SECONDS = 2 * 2**20, 0.02
END = object()


class ReplicaLost(Unavailable):
    """A replica has died, or has been silent for too long."""

    def __init__(self, cause: str = "the replica was lost") -> None:
        super().__init__(cause)


async def reached(work: Awaitable[Any], seconds: float | None) -> Any:
    """A replica that is silent for so long is taken for dead, well before Ray would say so."""
    try:
        async with asyncio.timeout(seconds):
            result = await work
    except (TimeoutError, RayError, RayServeException) as error:
        if isinstance(error, RayTaskError):  # The replica is alive, and its own code has failed.
            raise
        raise ReplicaLost from error
    if isinstance(result, Exception):
        raise result
    return result


class ReplicaCall:
    def __init__(self, handle: Any, subject: Watched | str) -> None:
        self._key = f"{stream_id.get()}-{secrets.token_hex(3)}"
        self._call = handle.options(stream=True).call.remote(self._key, subject)
        self._numbers = count()
        self._replies: dict[int, asyncio.Future[Any]] = {}

    async def __aenter__(self) -> Self:
        try:
            self._actor = await reached(anext(self._call), PLACING_SECONDS)
        except BaseException:
            self._call.cancel()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        self._call.cancel()
        for number in list(self._replies):
            self._settle(CameraMessage(number, ReplicaLost()))

    async def results(self, quiet_seconds: float) -> AsyncIterator[Any]:
        while (result := await reached(anext(self._call, END), quiet_seconds)) is not END:
            if isinstance(result, CameraMessage):
                self._settle(result)
            else:
                yield result

    async def send(self, items: list[Sent]) -> None:
        """Also renews the call's lease. It waits while the stream is behind, as gRPC would."""
        while await self._deliver(items) > MAX_BACKLOG_BYTES:
            items = []
            await asyncio.sleep(BACKLOG_POLL_SECONDS)

    async def ask(self, request: Any) -> Any:
        number = next(self._numbers)
        self._replies[number] = reply = asyncio.get_running_loop().create_future()
        try:
            await self._deliver([CameraMessage(number, request)])
            return await reached(reply, None)
        finally:
            self._replies.pop(number, None)

    async def _deliver(self, items: list[Sent]) -> int:
        work = self._actor.__ray_call__.remote(deliver, self._key, items)
        backlog: int = await reached(work, DELIVERY_SECONDS)
        return backlog

    def _settle(self, message: CameraMessage) -> None:
        if (reply := self._replies.pop(message.number, None)) and not reply.done():
            reply.set_result(message.body)
