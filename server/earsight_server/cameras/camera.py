"""A configured camera, as its subscribers see it."""

import asyncio
import logging
import math
import time
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing
from functools import partial
from typing import NamedTuple, Protocol

from earsight_protos import earsight_pb2 as pb
from earsight_protos.bundle_pb2 import Manifest
from earsight_protos.limits import HEARTBEAT_SECONDS
from earsight_protos.statuses import Code, status
from earsight_server.config.cameras import CameraSettings
from earsight_server.errors import STOPPING, Unavailable
from earsight_server.events.splicing import Splicer
from earsight_server.events.store import EventStore
from earsight_server.events.verbosity import checked_verbosity
from earsight_server.metrics import Metrics
from earsight_server.pipeline.ready import ready_for

from .occupancy import Counts, Occupancy, Place
from .subscription import Subscription, wanted_by

log = logging.getLogger(__name__)
RETRY_SECONDS = 0.25


class Pulled(NamedTuple):
    """A camera's event, with its frame. Each connection has its own Ready and clock."""

    response: pb.WatchResponse
    jpeg: bytes | None = None


class CameraHost(Protocol):
    """What a camera needs of whatever runs its pipeline."""

    metrics: Metrics

    @property
    def manifest(self) -> Manifest: ...

    @property
    def device(self) -> str: ...

    def pull(self, camera: str) -> AsyncGenerator[Pulled, None]:
        """Owns the camera for as long as it is read."""

    async def picture(self, camera: str) -> bytes: ...


class Camera:
    """Keeps one camera's events, over all its connections, and sends them to subscribers."""

    def __init__(
        self, name: str, settings: CameraSettings, backend: CameraHost, store: EventStore
    ) -> None:
        self.up = self._deaf = False
        self._name, self._settings, self._backend = name, settings, backend
        self._splicer = Splicer(name, store.epoch)
        self._store = store
        self._changed, self._told_offline, self._ended = asyncio.Event(), False, False
        backend.metrics.camera_up.labels(name).set_function(lambda: self.up)
        self._occupancy = Occupancy(settings)
        for place in self._occupancy.places:
            backend.metrics.objects.labels(name, *place).set_function(partial(self._count, place))
            backend.metrics.arrivals.labels(name, *place)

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
                self._report(Code.OFFLINE)
                await asyncio.sleep(RETRY_SECONDS)
        self._ended = True
        self._changed.set()

    async def frame(self, seq: str) -> bytes:
        return self._store.frame(seq) if seq else await self._backend.picture(self._name)

    async def counts(self) -> AsyncIterator[Counts | None]:
        """Now, and whenever they may have changed."""
        while not self._ended:
            changed = self._changed
            yield self._occupancy.counts
            await changed.wait()

    async def events(self, request: pb.SubscribeRequest) -> AsyncIterator[pb.WatchResponse]:
        backend, splicer, clock = self._backend, self._splicer, asyncio.get_running_loop().time
        wants = wanted_by(request.filter, backend.manifest, self._settings.zones)
        verbosity = checked_verbosity(request.verbosity)
        subscription = Subscription(self._store, request.after, wants, verbosity)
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
            self._report(Code.ONLINE)
            self._occupancy.add(response)
            self._wake()
        elif response.status.code in (Code.OFFLINE, Code.NO_SOUND, Code.SOUND_BACK):
            self._report(response.status.code)
        elif response.HasField("heartbeat"):
            if self.up:
                self._splicer.add(response)
        else:
            self._add(self._splicer.add(response), pulled.jpeg)

    def _report(self, code: str) -> None:
        """Tells only what is news."""
        before = self._told_offline, self._deaf
        if code in (Code.ONLINE, Code.OFFLINE):
            self.up, self._told_offline = code == Code.ONLINE, code == Code.OFFLINE
        else:
            self._deaf = code == Code.NO_SOUND
        if before != (self._told_offline, self._deaf):
            if code == Code.OFFLINE:
                self._close_open_events()
            self._add(self._splicer.status(code, time.time()))

    def _close_open_events(self) -> None:
        for closing in self._splicer.cut():
            self._add(closing)

    def _missed(self, seq: str) -> pb.WatchResponse:
        missed = status(Code.MISSED, self._splicer.position)
        return self._splicer.aside(seq, time.time(), status=missed)

    def _add(self, response: pb.WatchResponse, jpeg: bytes | None = None) -> None:
        self._store.add(response, jpeg)
        for place in self._occupancy.add(response):
            self._backend.metrics.arrivals.labels(self._name, *place).inc()
        self._wake()

    def _count(self, place: Place) -> float:
        return (self._occupancy.counts or {}).get(place, math.nan)

    def _wake(self) -> None:
        self._changed.set()
        self._changed = asyncio.Event()
