"""All that a client can ask, in the contract's messages. gRPC and the page call it."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager

from earsight_protos import earsight_pb2 as pb

from .access import Grant
from .backend import STOPPING, Backend, Responses
from .cameras.camera import Camera
from .intake import checked_config
from .pipeline.answers import require_question
from .pipeline.errors import BadInput, Forbidden, NotFound, Unavailable
from .rations import CONFIG_SECONDS, Places, patience, rationed
from .settings import Settings

MAX_SUBSCRIBERS = 10_000
MAX_DESCRIPTIONS = 32  # Waiting or under way.
GRACE_SECONDS, POLL_SECONDS = 8.0, 0.02  # Docker kills a server 10 s after asking it to stop.


class Hub:
    def __init__(self, backend: Backend, settings: Settings) -> None:
        self.metrics, self.idle_seconds = backend.metrics, settings.idle_seconds
        self._backend, self._megabits = backend, settings.max_megabits
        self._streams = Places(settings.max_streams, "streams")
        self._subscribers = Places(MAX_SUBSCRIBERS, "subscribers")
        self._descriptions = Places(MAX_DESCRIPTIONS, "descriptions at once")
        self._cameras = {
            name: Camera(name, each, backend) for name, each in settings.cameras.items()
        }
        self._stopping = asyncio.Event()
        self.metrics.open_streams.set_function(lambda: self._streams.taken)
        self.metrics.subscribers.set_function(lambda: self._subscribers.taken)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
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

    async def watch(self, requests: AsyncIterator[pb.WatchRequest], grant: Grant) -> Responses:
        with self._streams.one(grant):
            async with patience(min(CONFIG_SECONDS, self.idle_seconds), "no config has come"):
                config = checked_config(await anext(requests, None))
            self._require_serving()
            live = config.mode == pb.MODE_LIVE
            requests = rationed(requests, live, self._megabits, self.idle_seconds)
            async with aclosing(self._backend.watch(config, requests)) as responses:
                async for response in responses:
                    yield response

    async def subscribe(self, request: pb.SubscribeRequest, grant: Grant) -> Responses:
        self._require_serving()
        with self._subscribers.one(grant):
            async for response in self._camera(request.camera, grant).events(request):
                yield response

    async def list_cameras(self, _: pb.ListCamerasRequest, grant: Grant) -> pb.ListCamerasResponse:
        names = filter(grant.may_see, self._cameras)
        return pb.ListCamerasResponse(
            cameras=[pb.Camera(name=n, up=self._cameras[n].up) for n in names]
        )

    async def get_frame(self, request: pb.GetFrameRequest, grant: Grant) -> pb.GetFrameResponse:
        return pb.GetFrameResponse(
            jpeg=await self._camera(request.camera, grant).frame(request.seq)
        )

    async def describe(self, request: pb.DescribeRequest, grant: Grant) -> pb.DescribeResponse:
        self._require_serving()
        require_question(request.question)
        if not request.WhichOneof("view"):
            raise BadInput("a description needs an image or a camera")
        if request.HasField("camera"):
            self._camera(request.camera, grant)
        with self._descriptions.one(grant):
            return await self._backend.describe(request)

    def _require_serving(self) -> None:
        if self._stopping.is_set():
            raise Unavailable(STOPPING)

    def _camera(self, name: str, grant: Grant) -> Camera:
        if not grant.may_see(name):
            raise Forbidden("this token is not for that camera")
        if name not in self._cameras:
            known = ", ".join(self._cameras) or "none"
            raise NotFound(f"there is no such camera; this server has: {known}")
        return self._cameras[name]
