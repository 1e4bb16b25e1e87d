"""Pulls one camera through the pipeline, on a thread, and connects again for ever."""

import logging
import threading
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import closing

import av
from av.codec.hwaccel import HWAccel

from earsight_protos import earsight_pb2 as pb
from earsight_protos.feeds import PROTOCOLS, Feed, FeedError
from earsight_protos.flat import event_of

from ..pipeline.decode import Decoder, TimedFrame
from ..pipeline.engine import Engine
from ..pipeline.errors import BadInput
from ..pipeline.metrics import Metrics
from ..pipeline.outlet import Event, Outlet
from ..pipeline.picture import Picture
from ..pipeline.sieve import Span
from ..pipeline.stream import run_stream
from .settings import CameraSettings

log = logging.getLogger(__name__)
FIRST_WAIT, LONGEST_WAIT = 0.25, 1.0
REFUSED_WAIT = 30.0  # Cameras lock an account that is tried too often.
STEADY_SECONDS = 10.0  # A connection that lasts this long starts the waits afresh.
PLAYLIST_PACE = 2.0  # A segment comes all at once. Any faster, and its steps would be dropped.
OPTIONS = {
    "protocol_whitelist": PROTOCOLS,
    "analyzeduration": "1000000",
    "http_proxy": "",  # A web proxy in the environment must not be handed a camera's password.
}
TEXTS = {
    "offline": "The camera is not answering.",
    "online": "The camera is back.",
    "no_picture": "The camera sends no picture.",
    "clear": "The picture is back.",
}

Publish = Callable[[pb.WatchResponse, bytes | None], object]


class CameraOutlet(Outlet):
    """One epoch, one run of ids and one clock, through every connection."""

    def __init__(self, name: str, publish: Publish, frames: bool, metrics: Metrics) -> None:
        super().__init__(name, True, lambda _: None, metrics)
        self._publish, self._frames = publish, frames
        self._began: float | None = None
        self._shift = 0.0

    @property
    def position(self) -> float:
        return round(self._shift + self.present.position, 3)

    def connected(self) -> None:
        now = time.monotonic()
        self._began = self._began or now
        self._shift = max(self.position, round(now - self._began, 3))
        self._origin, self.present.position = None, 0.0

    def emit(self, event: Event, picture: Picture | None = None) -> None:
        if not isinstance(event, pb.Ready):  # Each subscriber is sent its own.
            super().emit(event, picture)

    def _deliver(self, response: pb.WatchResponse, picture: Picture | None) -> None:
        event = event_of(response)
        event.start = round(event.start + self._shift, 3)
        if isinstance(event, Span):
            event.end = round(event.end + self._shift, 3)
            picture = picture or (None if event.final else self.present.fresh_picture())
        self._publish(response, picture.jpeg() if picture and self._frames else None)


class Puller:
    def __init__(
        self,
        settings: CameraSettings,
        engine: Engine,
        hardware: HWAccel | None,
        outlet: CameraOutlet,
    ) -> None:
        self._settings, self._engine, self._hardware = settings, engine, hardware
        self._outlet, self._fault = outlet, ""
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._run, name="camera", daemon=True)
        self.up = False

    def start(self) -> None:
        self._thread.start()

    def stop(self, seconds: float) -> None:
        """Closes the open events, unless the camera keeps the thread waiting."""
        self._stopped.set()
        self._thread.join(seconds)

    def _run(self) -> None:
        settings, outlet = self._settings, self._outlet
        config, framing, wait = settings.config(), settings.framing(), FIRST_WAIT
        while not self._stopped.is_set():
            began, cause, refused = time.monotonic(), "its stream ended", False
            try:
                with closing(self._frames()) as frames:
                    run_stream(self._engine, config, frames, outlet, framing)
            except BadInput as error:
                cause, refused = str(error), getattr(error.__cause__, "refused", False)
            except Exception:
                cause = "the pipeline failed"
                if not self._stopped.is_set():
                    log.exception("Camera %s failed", outlet.name)
            self.up, outlet.present.picture = False, None
            if self._stopped.is_set():
                return
            if self._fault != "offline":
                log.warning("Camera %s is offline: %s", outlet.name, cause)
            self._report("offline")
            self._engine.metrics.reconnects.labels(outlet.name).inc()
            wait = FIRST_WAIT if time.monotonic() - began > STEADY_SECONDS else wait
            self._stopped.wait(REFUSED_WAIT if refused else wait)
            wait = min(2 * wait, LONGEST_WAIT)

    def _frames(self) -> Generator[TimedFrame, None, None]:
        settings = self._settings
        damaged = self._engine.metrics.drops.labels("damaged_packet")
        url, decoder = settings.url.get_secret_value(), Decoder(True, damaged.inc, self._hardware)
        try:
            with (
                Feed(url, settings.microphone, settings.timeout, OPTIONS) as feed,
                closing(decoder.opened(feed)) as frames,
            ):
                paced = self._paced(frames) if feed.format.name == "hls" else frames
                yield from self._watched(paced, bool(feed.streams.video))
        except FeedError as error:
            raise BadInput(str(error)) from error

    def _watched(self, frames: Iterator[TimedFrame], has_video: bool) -> Iterator[TimedFrame]:
        """Sound can go on when the picture has frozen, and so keep the timeout from passing."""
        last_picture: float | None = None
        for frame in frames:
            if self._stopped.is_set():
                return
            if not self.up:
                self.up = True
                self._outlet.connected()
                log.info("Camera %s is online", self._outlet.name)
                self._report("online" if self._fault else "")
            if isinstance(frame.frame, av.VideoFrame):
                last_picture = frame.time
                self._report("clear" if self._fault else "")
            elif has_video and frame.time - (last_picture or 0) > self._settings.timeout:
                if last_picture is not None:
                    raise BadInput("its picture has stopped")
                self._report("no_picture")
            yield frame

    def _paced(self, frames: Iterator[TimedFrame]) -> Iterator[TimedFrame]:
        due = reached = 0.0
        for frame in frames:
            now, step = time.monotonic(), max(frame.time - reached, 0)
            due, reached = max(due + step / PLAYLIST_PACE, now), reached + step
            self._stopped.wait(due - now)
            yield frame

    def _report(self, code: str) -> None:
        if code and code != self._fault:
            self._fault = code if code in ("offline", "no_picture") else ""
            start = self._outlet.present.position
            self._outlet.emit(pb.Status(start=start, code=code, text=TEXTS[code]))
