"""All that a client can ask, in the contract's messages. gRPC and the page call it."""

import asyncio
import math
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, aclosing, asynccontextmanager, nullcontext
from dataclasses import replace

from earsight_protos import earsight_pb2 as pb
from earsight_server.cameras.camera import Camera
from earsight_server.cameras.occupancy import Counts
from earsight_server.config.settings import Settings
from earsight_server.errors import STOPPING, BadInput, Forbidden, NotFound, NotStored, Unavailable
from earsight_server.events.filters import require_zones
from earsight_server.history.answering import require_request, stored_cameras
from earsight_server.history.archive import Archive
from earsight_server.pipeline.questions.inquiry import require_question

from .access import Caller
from .backend import Backend, Responses
from .limits import CONFIG_SECONDS, MAX_DESCRIPTIONS, CallLimit, rate_limited, timeout
from .requests import checked_config

MAX_SUBSCRIBERS = 10_000
MAX_UNCONFIGURED = 1024  # Streams whose first message has yet to come.
MAX_QUERIES = 64
LIMITED_SHARE = 16  # A limited token may take one in so many places.
GRACE_SECONDS, POLL_SECONDS = 8.0, 0.02  # Docker kills a server 10 s after asking it to stop.


def _places(limit: int, kind: str) -> CallLimit:
    return CallLimit(limit, math.ceil(limit / LIMITED_SHARE), kind)


class Hub:
    def __init__(self, backend: Backend, settings: Settings) -> None:
        self.metrics, self.idle_seconds = backend.metrics, settings.idle_seconds
        self._backend, self._megabits = backend, settings.max_megabits
        self._streams = _places(settings.max_streams, "streams")
        # Files wait their turn, and meanwhile must leave places for what is live.
        self._files = _places(math.ceil(settings.max_streams / 2), "files")
        self._unconfigured = _places(MAX_UNCONFIGURED, "streams without a config")
        self._subscribers = _places(MAX_SUBSCRIBERS, "subscribers")
        self._descriptions = _places(MAX_DESCRIPTIONS, "descriptions at once")
        self._resumable: dict[str, tuple[Caller, asyncio.Event]] = {}
        self._queries = _places(MAX_QUERIES, "history queries at once")
        self._zones = {name: each.zones for name, each in settings.cameras.items()}
        self._archive: Archive | None = None
        if settings.cameras and settings.store.days:
            self._archive = Archive(settings.store, settings.cameras, backend)
        self._cameras = {
            name: Camera(name, each, backend, self._archive)
            for name, each in settings.cameras.items()
        }
        self._stopping = asyncio.Event()
        self.metrics.open_streams.set_function(lambda: self._streams.taken)
        self.metrics.subscribers.set_function(lambda: self._subscribers.taken)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        async with self._archive.running() if self._archive else nullcontext(), self._following():
            yield

    @asynccontextmanager
    async def _following(self) -> AsyncIterator[None]:
        """On the way out, every call is given the time to close its open events."""
        tasks = [
            asyncio.create_task(each.follow(self._stopping)) for each in self._cameras.values()
        ]
        try:
            yield
        finally:
            self._stopping.set()
            self._backend.stop()
            for _ in range(round(GRACE_SECONDS / POLL_SECONDS)):
                calls = (self._streams, self._subscribers, self._descriptions)
                if all(task.done() for task in tasks) and not any(each.taken for each in calls):
                    break
                await asyncio.sleep(POLL_SECONDS)
            for task in tasks:
                task.cancel()

    async def watch(self, requests: AsyncIterator[pb.WatchRequest], caller: Caller) -> Responses:
        with self._unconfigured.one(replace(caller.grant, max_streams=None)):
            async with timeout(min(CONFIG_SECONDS, self.idle_seconds), "no config has come"):
                config = checked_config(await anext(requests, None))
        live = config.mode == pb.MODE_LIVE
        config.resume_key = (
            f"{caller.grant.name}/{config.resume_key}" if live and config.resume_key else ""
        )
        async with AsyncExitStack() as stack:
            await stack.enter_async_context(self._in_place_of_earlier(config.resume_key, caller))
            for places in [self._streams] if live else [self._streams, self._files]:
                stack.enter_context(places.one(caller.grant))
            self._require_serving()
            requests = rate_limited(requests, live, self._megabits, self.idle_seconds)
            async with aclosing(self._backend.watch(config, requests, caller.asker)) as responses:
                async for response in responses:
                    yield response

    async def subscribe(self, request: pb.SubscribeRequest, caller: Caller) -> Responses:
        self._require_serving()
        with self._subscribers.one(caller.grant):
            async for response in self._camera(request.camera, caller).events(request):
                yield response

    def counts(self, camera: str) -> AsyncIterator[Counts | None]:
        """For the server's own use: no caller is checked."""
        return self._cameras[camera].counts()

    async def list_cameras(
        self, _: pb.ListCamerasRequest, caller: Caller
    ) -> pb.ListCamerasResponse:
        names = filter(caller.grant.may_see, self._cameras)
        return pb.ListCamerasResponse(cameras=[self._cameras[name].about() for name in names])

    async def get_frame(self, request: pb.GetFrameRequest, caller: Caller) -> pb.GetFrameResponse:
        return await self._camera(request.camera, caller).frame(request.seq)

    async def history(self, request: pb.HistoryRequest, caller: Caller) -> pb.HistoryResponse:
        self._require_serving()
        require_request(request)
        if not (archive := self._archive):
            cause = "`store.days` is 0" if self._cameras else "it has no cameras"
            raise NotStored(f"this server stores no events, since {cause}")
        may_see = caller.grant.may_see
        with self._queries.one(replace(caller.grant, max_streams=None)):
            # A camera that was taken out of the settings keeps its history.
            is_former = request.camera not in self._cameras and may_see(request.camera)
            if request.camera and not (
                is_former and request.camera in await archive.read(stored_cameras)
            ):
                self._camera(request.camera, caller)
            response = await archive.answer(request, may_see)
        if not response.events:  # A zone that was renamed keeps its history too.
            names = [n for n in self._cameras if may_see(n) and request.camera in ("", n)]
            require_zones(request.filter, {zone: None for n in names for zone in self._zones[n]})
        for stored in response.events:
            if camera := self._cameras.get(stored.event.stream):
                stored.has_frame |= camera.has_frame(stored.event)
        return response

    async def describe(self, request: pb.DescribeRequest, caller: Caller) -> pb.DescribeResponse:
        self._require_serving()
        require_question(request.question)
        if not request.WhichOneof("view"):
            raise BadInput("a description needs an image or a camera")
        if request.HasField("camera"):
            self._camera(request.camera, caller)
        with self._descriptions.one(caller.grant):
            return await self._backend.describe(request, caller.asker)

    async def transcribe(
        self, request: pb.TranscribeRequest, caller: Caller
    ) -> pb.TranscribeResponse:
        self._require_serving()
        with self._descriptions.one(caller.grant):
            return await self._backend.transcribe(request)

    @asynccontextmanager
    async def _in_place_of_earlier(self, key: str, caller: Caller) -> AsyncIterator[None]:
        """A stream whose link is cut stays open here for long after its client has given it up."""
        while key in self._resumable:
            earlier, ended = self._resumable[key]
            earlier.end(Unavailable("a newer stream has taken this one's place"))
            await ended.wait()
        ended = asyncio.Event()
        if key:
            self._resumable[key] = caller, ended
        try:
            yield
        finally:
            self._resumable.pop(key, None)
            ended.set()

    def _require_serving(self) -> None:
        if self._stopping.is_set():
            raise Unavailable(STOPPING)

    def _camera(self, name: str, caller: Caller) -> Camera:
        if not caller.grant.may_see(name):
            raise Forbidden("this token is not for that camera")
        if name not in self._cameras:
            known = ", ".join(self._cameras) or "none"
            raise NotFound(f"there is no such camera; this server has: {known}")
        return self._cameras[name]
