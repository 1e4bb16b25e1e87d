"""A configured camera, as its subscribers see it."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator
from contextlib import aclosing

from earsight_protos import earsight_pb2 as pb
from earsight_protos.limits import HEARTBEAT_SECONDS

from ..backend import STOPPING, Backend, Pulled
from ..pipeline.errors import Unavailable
from ..pipeline.stream import ready_for
from ..splicing import MISSED, Splicer
from .history import History
from .settings import CameraSettings
from .subscription import Subscription, wanted_by

log = logging.getLogger(__name__)
RETRY_SECONDS = 0.25
# By the puller's codes.
STATUSES = {
    "offline": ("offline", "The camera is not answering."),
    "online": ("online", "The camera is back."),
    "no_picture": ("no_picture", "The camera sends no picture."),
    "picture": ("clear", "The picture is back."),
}


class Camera:
    def __init__(self, name: str, settings: CameraSettings, backend: Backend) -> None:
        self.up = False
        self._name, self._settings, self._backend = name, settings, backend
        self._splicer = Splicer(name, time.time())
        self._history = History(self._splicer.epoch, settings.history, settings.frames)
        self._changed, self._told_offline, self._ended = asyncio.Event(), False, False
        backend.metrics.camera_up.labels(name).set_function(lambda: self.up)

    async def follow(self, stopping: asyncio.Event) -> None:
        """If the camera's owner is lost, another is found."""
        while not stopping.is_set():
            try:
                async with aclosing(self._backend.pull(self._name)) as events:
                    async for pulled in events:
                        self._take(pulled)
            except Exception as error:
                if not isinstance(error, Unavailable):
                    log.exception("Camera %s could not be followed", self._name)
            self._close_open_events()
            if not stopping.is_set():
                self._report("offline")
                await asyncio.sleep(RETRY_SECONDS)
        self._ended = True
        self._changed.set()

    async def frame(self, seq: str) -> bytes:
        return self._history.frame(seq) if seq else await self._backend.picture(self._name)

    async def events(self, request: pb.SubscribeRequest) -> AsyncIterator[pb.WatchResponse]:
        backend, splicer, clock = self._backend, self._splicer, asyncio.get_running_loop().time
        subscription = Subscription(
            self._history, request.after, wanted_by(request.filter, backend.manifest)
        )
        ready = ready_for(backend.manifest, backend.device, self._settings.config())
        yield splicer.aside(subscription.seq, time.time(), ready=ready)
        due = clock() + HEARTBEAT_SECONDS
        while True:
            for response in subscription.news(self._missed):
                yield response
                due = clock() + HEARTBEAT_SECONDS
            if subscription.behind:
                continue
            if self._ended:
                raise Unavailable(STOPPING)
            try:
                async with asyncio.timeout_at(due):
                    await self._changed.wait()
            except TimeoutError:
                pulse = pb.Heartbeat(position=splicer.position)
                yield splicer.aside(subscription.seq, time.time(), heartbeat=pulse)
                due = clock() + HEARTBEAT_SECONDS

    def _take(self, pulled: Pulled) -> None:
        response = pulled.response
        if response.HasField("ready"):
            self._close_open_events()
            self._splicer.begin(time.time())
            self._report("online")
        elif response.status.code in STATUSES:
            self._report(response.status.code)
        elif response.HasField("heartbeat"):
            if self.up:
                self._splicer.add(response)
        else:
            self._add(self._splicer.add(response), pulled.jpeg)

    def _report(self, code: str) -> None:
        offline = self._told_offline
        if code in ("online", "offline"):
            self.up, self._told_offline = code == "online", code == "offline"
            if offline == self._told_offline:
                return
        if code == "offline":
            self._close_open_events()
        self._add(self._splicer.status(*STATUSES[code], time.time()))

    def _close_open_events(self) -> None:
        for closing in self._splicer.cut():
            self._add(closing)

    def _missed(self, seq: str) -> pb.WatchResponse:
        status = pb.Status(start=self._splicer.position, code=MISSED[0], text=MISSED[1])
        return self._splicer.aside(seq, time.time(), status=status)

    def _add(self, response: pb.WatchResponse, jpeg: bytes | None = None) -> None:
        self._history.add(response, jpeg)
        self._changed.set()
        self._changed = asyncio.Event()
