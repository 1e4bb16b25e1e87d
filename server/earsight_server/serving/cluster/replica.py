"""One replica: the local backend, behind Ray Serve's calls.

Serve routes each call afresh, and its calls stream only their results. So a stream is one long
call, which Serve places, counts and scales by. Its first result is the replica's actor, to which
the front end then sends that stream's media.
"""

import asyncio
import sys
import time
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Coroutine
from contextlib import AsyncExitStack, aclosing
from typing import Any, NamedTuple

import ray
from prometheus_client import Metric
from ray import serve

from earsight_protos import earsight_pb2 as pb
from earsight_server import logs
from earsight_server.config.settings import Settings
from earsight_server.errors import Busy, Unavailable
from earsight_server.runtime.memory import freeze_modules
from earsight_server.runtime.scheduler import Asker
from earsight_server.serving.loading import open_reloader
from earsight_server.serving.local_backend import SWITCH_SECONDS, LocalBackend
from earsight_server.serving.outcomes import CODES

LEASE_SECONDS = 10.0  # A camera is let go if the front end has not asked after it for this long.
FAULTS = tuple(CODES)  # They are sent as results, so that Ray neither wraps nor logs them.
ITEM_BYTES = 10_000  # What any item counts for in a backlog, beside its own size.


class CameraMessage(NamedTuple):
    """A request to a camera's owner, or the reply to it. None asks for its picture."""

    number: int
    body: Any


class Watched(NamedTuple):
    """A stream to run. If it is `choosy`, a full replica refuses it, so that another is tried."""

    config: pb.StreamConfig
    asker: Asker
    choosy: bool


# To a stream: a request, None for the end of them, or a fault to end them with.
Sent = pb.WatchRequest | Exception | CameraMessage | None


class _Inbox:
    def __init__(self) -> None:
        self.renewed = time.monotonic()
        self._loop = asyncio.get_running_loop()
        self._items: asyncio.Queue[tuple[Sent, int]] = asyncio.Queue()
        self._put = self._taken = 0

    def put(self, items: list[Sent]) -> int:
        """From any thread. Returns the backlog, in bytes."""
        self.renewed = time.monotonic()
        for item in items:
            size = ITEM_BYTES + (item.ByteSize() if isinstance(item, pb.WatchRequest) else 0)
            self._put += size
            self._loop.call_soon_threadsafe(self._items.put_nowait, (item, size))
        return self._put - self._taken

    async def __aiter__(self) -> AsyncIterator[Any]:
        while True:
            item, size = await self._items.get()
            self._taken += size
            if item is None:
                return
            if isinstance(item, Exception):
                raise item
            yield item


class Replica:
    async def __init__(self, settings: Settings) -> None:  # type: ignore[misc]
        logs.configure(settings.log_format)
        sys.setswitchinterval(SWITCH_SECONDS)
        freeze_modules()
        self.inboxes: dict[str, _Inbox] = {}
        self._local = LocalBackend(await asyncio.to_thread(open_reloader, settings), settings)
        self._idle_seconds, self._stack = settings.idle_seconds, AsyncExitStack()
        await self._stack.enter_async_context(self._local.running())

    async def about(self) -> tuple[bytes, str]:
        return self._local.manifest.SerializeToString(), self._local.device

    async def families(self) -> tuple[int, list[Metric]]:
        return serve.get_replica_context().rank.rank, await self._local.families()

    async def describe(self, request: pb.DescribeRequest, asker: Asker) -> Any:
        return await _or_fault(self._local.describe(request, asker))

    async def transcribe(self, request: pb.TranscribeRequest) -> Any:
        return await _or_fault(self._local.transcribe(request))

    async def embed(self, *request: Any) -> Any:
        return await _or_fault(self._local.embed(*request))

    async def call(self, key: str, subject: Watched | str) -> AsyncIterator[Any]:
        """A stream's responses, or a camera's events."""
        logs.stream_id.set(key)
        self.inboxes[key] = inbox = _Inbox()
        results: AsyncGenerator[Any, None]
        if isinstance(subject, str):
            results, lease = self._camera(subject, inbox), LEASE_SECONDS
        else:
            results, lease = (
                self._local.watch(subject.config, aiter(inbox), subject.asker),
                2 * self._idle_seconds,
            )
        try:
            if (
                isinstance(subject, Watched)
                and subject.choosy
                and not self._local.has_room(subject.config)
            ):
                raise Busy("this replica is at its capacity")
            yield ray.get_runtime_context().current_actor
            async with aclosing(results):
                async for result in results:
                    if time.monotonic() - inbox.renewed > lease:
                        raise Unavailable("the front end has gone")
                    yield result
        except FAULTS as fault:
            yield fault
        finally:
            del self.inboxes[key]

    async def _camera(self, name: str, inbox: _Inbox) -> AsyncGenerator[Any, None]:
        results: asyncio.Queue[Any] = asyncio.Queue()
        tasks: set[asyncio.Task[None]] = set()

        def start(work: Coroutine[Any, Any, None]) -> None:
            tasks.add(task := asyncio.create_task(work))
            task.add_done_callback(tasks.discard)

        async def pull() -> None:
            async with aclosing(self._local.pull(name)) as events:
                async for pulled in events:
                    results.put_nowait(pulled)

        async def run(number: int, request: Any) -> None:
            work = self._local.describe(*request) if request else self._local.picture(name)
            results.put_nowait(CameraMessage(number, await _or_fault(work)))

        async def take_requests() -> None:
            async for message in inbox:
                start(run(*message))

        start(pull())
        start(take_requests())
        try:
            while True:
                yield await results.get()
        finally:
            for task in list(tasks):
                task.cancel()


async def _or_fault(work: Awaitable[Any]) -> Any:
    try:
        return await work
    except FAULTS as fault:
        return fault


def deliver(_: object, key: str, items: list[Sent]) -> int:
    """For the actor's `__ray_call__`, which must not wait."""
    replica: Any = serve.get_replica_context().servable_object
    return inbox.put(items) if (inbox := replica.inboxes.get(key)) else 0
