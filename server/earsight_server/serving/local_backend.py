"""Runs the pipeline in this process."""

import asyncio
import logging
import threading
import time
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, aclosing, asynccontextmanager, closing, contextmanager
from typing import Any

import numpy as np
from prometheus_client import Metric

from earsight_protos import earsight_pb2 as pb
from earsight_protos.bundle_pb2 import Manifest
from earsight_server.cameras.camera import Pulled
from earsight_server.cameras.puller import Puller
from earsight_server.config.settings import Settings
from earsight_server.errors import STOPPING, Unavailable
from earsight_server.history.meaning import Role, embed
from earsight_server.media.decode import hardware_decoder
from earsight_server.media.picture import Picture
from earsight_server.media.stills import still
from earsight_server.pipeline.questions.answering import answer, reply_fields
from earsight_server.pipeline.questions.inquiry import Inquiry
from earsight_server.pipeline.speech.recording import transcribe
from earsight_server.runtime.memory import collect_garbage
from earsight_server.runtime.reloading import Reloader
from earsight_server.runtime.scheduler import Asker, Priority

from .admission import Admission, LiveStream
from .backend import Responses
from .call import Call
from .file_memory import FileMemory
from .limits import MAX_DESCRIPTIONS

log = logging.getLogger(__name__)
# Each thread that waits for the GIL wakes this often, and there can be hundreds. They all let go of
# it far sooner by themselves.
SWITCH_SECONDS = 0.05
REBALANCE_SECONDS = 1.0


class LocalBackend:
    def __init__(self, reloader: Reloader, settings: Settings) -> None:
        self.metrics = reloader.current.metrics
        self._reloader, self._settings = reloader, settings
        self._hardware = hardware_decoder(settings.hardware_decoding)
        self._admission = Admission(lambda: reloader.current.camera_cost, settings.capacity)
        self._describers = ThreadPoolExecutor(MAX_DESCRIPTIONS, "describe")
        self._file_memory = FileMemory()
        self._pullers: dict[str, Puller] = {}
        self._running: set[Call | Puller] = set()

    @property
    def manifest(self) -> Manifest:
        return self._reloader.current.manifest

    @property
    def device(self) -> str:
        return self._reloader.current.device.name

    @property
    def capacity(self) -> float:
        return self._admission.capacity

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        if not self._settings.ray and (cameras := len(self._settings.cameras)) > self.capacity:
            log.warning(
                "%d cameras are configured, and there is capacity for %g busy ones. While they "
                "are busy, their captions will be late and other streams will get only sounds",
                *(cameras, self.capacity),
            )
        work = self._reloader.follow(), collect_garbage(), self._keep_balanced()
        chores = [asyncio.create_task(each) for each in work]
        try:
            yield
        finally:
            for chore in chores:
                chore.cancel()
            self._describers.shutdown(wait=False, cancel_futures=True)

    def stop(self) -> None:
        for each in self._running:
            each.stop(Unavailable(STOPPING))

    def has_room(self, config: pb.StreamConfig) -> bool:
        return self._admission.has_room(time.monotonic(), _may_have_video(config))

    async def watch(
        self, config: pb.StreamConfig, requests: AsyncIterator[pb.WatchRequest], asker: Asker
    ) -> Responses:
        with ExitStack() as stack:
            engine = stack.enter_context(self._reloader.lease())
            call = Call(engine, self._hardware, config, requests, asker, self._file_memory)
            stack.enter_context(closing(call))
            stack.enter_context(self._tracking(call))
            if config.mode == pb.MODE_LIVE:  # A file takes only what live streams leave.
                stream = LiveStream(call.state, _may_have_video(config), config.resume_key)
                stack.enter_context(self._admitted(stream))
            async for response in call.responses():
                yield response

    async def pull(self, camera: str) -> AsyncGenerator[Pulled, None]:
        settings, is_stored = self._settings.cameras[camera], self._settings.store.days > 0
        puller = Puller(camera, settings, self._reloader, self._hardware, is_stored)
        self._pullers[camera] = puller
        try:
            with (
                self._tracking(puller),
                self._admitted(LiveStream(puller.state, True, pinned=True)),
            ):
                async with aclosing(puller.pulled()) as events:
                    async for pulled in events:
                        yield pulled
        finally:
            if self._pullers[camera] is puller:
                del self._pullers[camera]

    async def picture(self, camera: str) -> pb.GetFrameResponse:
        def work() -> pb.GetFrameResponse:
            jpeg = self._picture(camera).jpeg()
            return pb.GetFrameResponse(jpeg=jpeg, objects=self._pullers[camera].state.objects.open)

        return await asyncio.to_thread(work)

    async def describe(self, request: pb.DescribeRequest, asker: Asker) -> pb.DescribeResponse:
        given_up = threading.Event()

        def work() -> pb.DescribeResponse:
            live = request.HasField("camera")
            picture = self._picture(request.camera) if live else still(request.image)
            past = self._pullers[request.camera].past if live else None
            inquiry = Inquiry(picture, request.question, request.detail, request.brief, past)
            with self._reloader.lease() as engine:
                reply, condition = answer(engine, inquiry, asker, lambda: not given_up.is_set())
            return pb.DescribeResponse(condition=condition, **reply_fields(reply))

        try:
            return await asyncio.wrap_future(self._describers.submit(work))
        finally:
            given_up.set()

    async def transcribe(self, request: pb.TranscribeRequest) -> pb.TranscribeResponse:
        return await self._with_engine(transcribe, request)

    async def embed(self, role: Role, texts: Sequence[str], priority: Priority) -> np.ndarray:
        return await self._with_engine(embed, role, texts, priority)

    async def families(self) -> list[Metric]:
        self.metrics.capacity.set(self.capacity)
        self.metrics.load.set(self._admission.load(time.monotonic()) / self.capacity)
        self.metrics.paused.set(self._admission.paused)
        self.metrics.frame_age.clear()
        self.metrics.sound_age.clear()
        self.metrics.audio_level.clear()
        for name, puller in self._pullers.items():
            self.metrics.frame_age.labels(name).set(puller.frame_age)
            self.metrics.audio_level.labels(name).set(puller.audio_level)
            if (age := puller.sound_age) is not None:
                self.metrics.sound_age.labels(name).set(age)
        return list(self.metrics.registry.collect())

    async def _with_engine(self, run: Callable[..., Any], *args: object) -> Any:
        def work() -> Any:
            with self._reloader.lease() as engine:
                return run(engine, *args)

        return await asyncio.wrap_future(self._describers.submit(work))

    def _picture(self, camera: str) -> Picture:
        if not ((puller := self._pullers.get(camera)) and (picture := puller.present_picture())):
            raise Unavailable(f"the camera {camera} has no picture now")
        return picture

    async def _keep_balanced(self) -> None:
        while True:
            await asyncio.sleep(REBALANCE_SECONDS)
            self._admission.rebalance(time.monotonic())

    @contextmanager
    def _admitted(self, stream: LiveStream) -> Iterator[None]:
        self._admission.join(stream, time.monotonic())
        finished = False
        try:
            yield
            finished = True
        finally:
            self._admission.leave(stream, may_return=not finished)

    @contextmanager
    def _tracking(self, stoppable: Call | Puller) -> Iterator[None]:
        self._running.add(stoppable)
        try:
            yield
        finally:
            self._running.remove(stoppable)


def _may_have_video(config: pb.StreamConfig) -> bool:
    return config.HasField("video") or not config.HasField("audio")
