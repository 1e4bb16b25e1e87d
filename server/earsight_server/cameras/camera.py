"""A configured camera, as its subscribers see it. For the event loop."""

import asyncio
import math
import time
from collections.abc import AsyncIterator
from contextlib import suppress

from av.codec.hwaccel import HWAccel

from earsight_protos import earsight_pb2 as pb
from earsight_protos.limits import HEARTBEAT_SECONDS

from ..pipeline.engine import Engine
from ..pipeline.errors import BadInput, BadSetup, Unavailable
from ..pipeline.picture import Picture
from ..pipeline.stream import ready_for
from .history import History
from .puller import CameraOutlet, Puller
from .settings import CameraSettings
from .subscription import Subscription, wanted_by

QUIETEST = 1e-10  # In power: -100 dBFS.
STOP_SECONDS = 2.0


class Camera:
    def __init__(
        self, name: str, settings: CameraSettings, engine: Engine, hardware: HWAccel | None
    ) -> None:
        try:
            ready_for(engine, settings.config())
        except BadInput as error:
            raise BadSetup(f"cameras.{name}: {error}") from error
        self.name, self._settings, self._engine = name, settings, engine
        self._loop, self._changed = asyncio.get_running_loop(), asyncio.Event()
        self._outlet = CameraOutlet(name, self._publish, settings.frames > 0, engine.metrics)
        self._history = History(self._outlet.epoch, settings.history, settings.frames)
        self._puller = Puller(settings, engine, hardware, self._outlet)
        self._began, self._stopped = time.monotonic(), False

    @property
    def up(self) -> bool:
        return self._puller.up

    def start(self) -> None:
        metrics = self._engine.metrics
        metrics.camera_up.labels(self.name).set_function(lambda: self.up)
        metrics.frame_age.labels(self.name).set_function(self._frame_age)
        metrics.audio_level.labels(self.name).set_function(self._audio_level)
        metrics.reconnects.labels(self.name)
        self._puller.start()

    async def stop(self) -> None:
        await asyncio.to_thread(self._puller.stop, STOP_SECONDS)
        self._stopped = True
        self._changed.set()

    def picture(self) -> Picture:
        if not (self.up and (picture := self._outlet.present.picture)):
            raise Unavailable(f"the camera {self.name} has no picture now")
        return picture

    async def frame(self, seq: str) -> bytes:
        return self._history.frame(seq) if seq else await asyncio.to_thread(self.picture().jpeg)

    async def events(self, request: pb.SubscribeRequest) -> AsyncIterator[pb.WatchResponse]:
        wants = wanted_by(request.filter, self._engine.manifest)
        subscription = Subscription(self._history, request.after, wants)
        ready = ready_for(self._engine, self._settings.config())
        yield self._outlet.aside(subscription.seq, ready=ready)
        due = self._loop.time() + HEARTBEAT_SECONDS
        while True:
            for response in subscription.news(self._status):
                yield response
                due = self._loop.time() + HEARTBEAT_SECONDS
            if subscription.behind:
                continue
            if self._stopped:
                raise Unavailable("the server is stopping")
            try:
                async with asyncio.timeout_at(due):
                    await self._changed.wait()
            except TimeoutError:
                yield self._outlet.heartbeat(subscription.seq)
                due = self._loop.time() + HEARTBEAT_SECONDS

    def _status(self, status: pb.Status, seq: str) -> pb.WatchResponse:
        response = self._outlet.aside(seq, status=status)
        response.status.start = self._outlet.position
        return response

    def _publish(self, response: pb.WatchResponse, jpeg: bytes | None) -> None:
        with suppress(RuntimeError):  # The loop has closed.
            self._loop.call_soon_threadsafe(self._add, response, jpeg)

    def _add(self, response: pb.WatchResponse, jpeg: bytes | None) -> None:
        self._history.add(response, jpeg)
        self._changed.set()
        self._changed = asyncio.Event()

    def _frame_age(self) -> float:
        return time.monotonic() - max(self._outlet.present.seen_at, self._began)

    def _audio_level(self) -> float:
        power = self._outlet.present.power
        return 10 * math.log10(power + QUIETEST) if self.up else math.nan
