"""A configured camera, as its subscribers see it."""

import asyncio
import logging
import math
import time
from collections import deque
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from contextlib import aclosing, suppress
from functools import partial
from itertools import chain
from typing import NamedTuple, Protocol

from earsight_protos import earsight_pb2 as pb
from earsight_protos.bundle_pb2 import Manifest
from earsight_protos.flat import event_of
from earsight_protos.limits import HEARTBEAT_SECONDS
from earsight_protos.statuses import Code, status
from earsight_server.config.cameras import CameraSettings, Mask
from earsight_server.errors import STOPPING, NotFound, NotStored, Unavailable
from earsight_server.events.cursors import cursor, new_epoch, parse_cursor
from earsight_server.events.splicing import Splicer
from earsight_server.events.store import MemoryStore
from earsight_server.events.verbosity import checked_verbosity
from earsight_server.history import reading
from earsight_server.history.archive import Archive, Result
from earsight_server.history.vectors import Vector
from earsight_server.history.writing import Earlier, add_view
from earsight_server.metrics import Metrics
from earsight_server.pipeline.ready import ready_for

from .occupancy import Counts, Occupancy, Place
from .outbox import Outbox
from .subscription import Subscription, wanted_by

log = logging.getLogger(__name__)
RETRY_SECONDS = 0.25


class Pulled(NamedTuple):
    """A camera's event, with its frame. Each connection has its own Ready and clock."""

    response: pb.WatchResponse
    jpeg: bytes | None = None
    view: Vector | None = None  # If so, it is no event: it is for the earlier one of that seq.


class CameraHost(Protocol):
    """What a camera needs of whatever runs its pipeline."""

    metrics: Metrics

    @property
    def manifest(self) -> Manifest: ...

    @property
    def device(self) -> str: ...

    def pull(self, camera: str) -> AsyncGenerator[Pulled, None]:
        """Owns the camera for as long as it is read."""

    async def picture(self, camera: str) -> pb.GetFrameResponse: ...


class Camera:
    """Keeps one camera's events, over all its connections, and sends them to subscribers."""

    def __init__(
        self, name: str, settings: CameraSettings, backend: CameraHost, archive: Archive | None
    ) -> None:
        self.up = self._deaf = False
        self._name, self._settings, self._backend = name, settings, backend
        epoch = archive.epoch if archive else new_epoch()
        earlier = archive.earlier.get(name, Earlier()) if archive else Earlier()
        self._splicer, self._archive = Splicer(name, epoch, earlier.id), archive
        self._store = MemoryStore(epoch, settings.history, settings.frames, earlier.seq)
        self._outbox = archive and Outbox(archive, earlier.seq, self._send, self._report_storing)
        self._captions: deque[tuple[str, str]] = deque(maxlen=64)  # Their seqs, as pulled and told.
        self._changed, self._ended = asyncio.Event(), False
        # Its stored events end with the server's stop, after which either status is news.
        self._told_offline: bool | None = None if earlier.seq else False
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
        if self._outbox:
            self._outbox.release()
        self._ended = True
        self._changed.set()

    def about(self) -> pb.Camera:
        def polygon(corners: Mask) -> pb.Polygon:
            return pb.Polygon(corners=chain.from_iterable(corners))

        return pb.Camera(
            name=self._name,
            up=self.up,
            zones={name: polygon(each) for name, each in self._settings.zones.items()},
            masks=map(polygon, self._settings.masks),
            standing=self._store.standing(),
        )

    def has_frame(self, response: pb.WatchResponse) -> bool:
        """Whether one is in memory for this span."""
        is_own = parse_cursor(response.seq)[0] == self._store.epoch
        return is_own and self._store.has_frame(getattr(event_of(response), "id", 0))

    async def frame(self, seq: str) -> pb.GetFrameResponse:
        if not seq:
            present = await self._backend.picture(self._name)
            for each in present.objects:
                self._splicer.shift(each)
            return present
        seq = cursor(*parse_cursor(seq))
        jpeg = self._store.frame(seq) or await self._stored(reading.frame, seq)
        if not jpeg:
            raise NotFound(f"no frame is kept for the event {seq}")
        return pb.GetFrameResponse(jpeg=jpeg)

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
        subscription = Subscription(self._store, request.after, wants, verbosity, request.restate)
        ready = ready_for(backend.manifest, backend.device, self._settings.config())
        yield splicer.aside(subscription.seq, time.time(), ready=ready)
        for response in subscription.restated():
            yield response
        if subscription.forgotten:
            subscription.recall(await self._stored(reading.sent_until, subscription.read) or ())
        due = clock() + HEARTBEAT_SECONDS
        while True:
            while (last := subscription.forgotten) and (
                page := await self._stored(reading.sent_after, subscription.read, last)
            ):
                for response in subscription.replay(page, self._missed):
                    yield response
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

    async def _stored(self, read: Callable[..., Result], *args: str) -> Result | None:
        """None if there is no store, or it cannot be read."""
        with suppress(NotStored):
            if self._archive:
                return await self._archive.read(read, self._name, *args)
        return None

    def _take(self, pulled: Pulled) -> None:
        response, seq = pulled.response, pulled.response.seq
        if pulled.view:
            if self._archive and (told := dict(self._captions).get(seq)):
                self._archive.write(
                    partial(add_view, camera=self._name, seq=told, view=pulled.view)
                )
        elif response.HasField("ready"):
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
            if response.HasField("caption"):
                self._captions.append((seq, response.seq))

    def _report_storing(self, is_storing: bool) -> None:
        self._add(
            self._splicer.status(Code.STORING if is_storing else Code.NOT_STORING, time.time())
        )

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
        for place in self._occupancy.add(response):
            self._backend.metrics.arrivals.labels(self._name, *place).inc()
        (self._outbox.add if self._outbox else self._send)(response, jpeg)

    def _send(self, response: pb.WatchResponse, jpeg: bytes | None) -> None:
        self._store.add(response, jpeg)
        self._wake()

    def _count(self, place: Place) -> float:
        return (self._occupancy.counts or {}).get(place, math.nan)

    def _wake(self) -> None:
        self._changed.set()
        self._changed = asyncio.Event()
