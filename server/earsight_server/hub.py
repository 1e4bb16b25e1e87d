"""All that a client can ask, in the contract's messages. gRPC and the page call it."""

import asyncio
import threading
from collections.abc import AsyncGenerator, AsyncIterator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, closing, contextmanager

from earsight_protos import earsight_pb2 as pb

from .call import Call
from .cameras.camera import Camera
from .intake import checked_config
from .pipeline.answers import Inquiry, require_question
from .pipeline.asking import answer
from .pipeline.decode import decode_image, hardware_decoder
from .pipeline.engine import Engine
from .pipeline.errors import BadInput, Busy, NotFound
from .pipeline.picture import Picture
from .settings import Settings

MAX_SUBSCRIBERS = 10_000
MAX_DESCRIPTIONS = 32  # Waiting or under way.
DESCRIBERS = 2  # One prepares its picture while the other has the VLM.


class Places:
    """Counts the calls of one kind, and refuses those past its limit."""

    def __init__(self, limit: int, kind: str) -> None:
        self.taken, self._limit, self._kind = 0, limit, kind

    @contextmanager
    def one(self) -> Iterator[None]:
        if self.taken >= self._limit:
            raise Busy(f"the server is at its limit of {self._limit} {self._kind}")
        self.taken += 1
        try:
            yield
        finally:
            self.taken -= 1


class Hub:
    def __init__(self, engine: Engine, settings: Settings) -> None:
        self._engine, self._hardware = engine, hardware_decoder(settings.hardware_decoding)
        self._streams = Places(settings.max_streams, "streams")
        self._subscribers = Places(MAX_SUBSCRIBERS, "subscribers")
        self._descriptions = Places(MAX_DESCRIPTIONS, "descriptions at once")
        self._describers = ThreadPoolExecutor(DESCRIBERS, "describe")
        self._cameras = {
            name: Camera(name, each, engine, self._hardware)
            for name, each in settings.cameras.items()
        }
        engine.metrics.open_streams.set_function(lambda: self._streams.taken)
        engine.metrics.subscribers.set_function(lambda: self._subscribers.taken)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        for camera in self._cameras.values():
            camera.start()
        try:
            yield
        finally:
            await asyncio.gather(*(camera.stop() for camera in self._cameras.values()))
            self._describers.shutdown(wait=False, cancel_futures=True)

    async def watch(
        self, requests: AsyncIterator[pb.WatchRequest]
    ) -> AsyncGenerator[pb.WatchResponse, None]:
        with self._streams.one():
            config = checked_config(await anext(requests, None))
            with closing(Call(self._engine, self._hardware, config, requests)) as call:
                async for response in call.responses():
                    yield response

    async def subscribe(
        self, request: pb.SubscribeRequest
    ) -> AsyncGenerator[pb.WatchResponse, None]:
        with self._subscribers.one():
            async for response in self._camera(request.camera).events(request):
                yield response

    async def list_cameras(self, _: pb.ListCamerasRequest) -> pb.ListCamerasResponse:
        cameras = [pb.Camera(name=name, up=each.up) for name, each in self._cameras.items()]
        return pb.ListCamerasResponse(cameras=cameras)

    async def get_frame(self, request: pb.GetFrameRequest) -> pb.GetFrameResponse:
        return pb.GetFrameResponse(jpeg=await self._camera(request.camera).frame(request.seq))

    async def describe(self, request: pb.DescribeRequest) -> pb.DescribeResponse:
        require_question(request.question)
        if not request.WhichOneof("view"):
            raise BadInput("a description needs an image or a camera")
        camera = self._camera(request.camera) if request.HasField("camera") else None
        given_up = threading.Event()

        def work() -> pb.DescribeResponse:
            picture = camera.picture() if camera else Picture(decode_image(request.image))
            inquiry = Inquiry(picture, request.question, request.detail, request.brief)
            text, condition = answer(self._engine, inquiry, str, lambda: not given_up.is_set())
            return pb.DescribeResponse(text=text, condition=condition)

        with self._descriptions.one():
            try:
                return await asyncio.wrap_future(self._describers.submit(work))
            finally:
                given_up.set()

    def _camera(self, name: str) -> Camera:
        if name not in self._cameras:
            known = ", ".join(self._cameras) or "none"
            raise NotFound(f"there is no camera {name[:64]!r}; this server has: {known}")
        return self._cameras[name]
