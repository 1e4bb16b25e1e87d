"""Pulls one camera through the pipeline, on a thread, and connects again for ever."""

import asyncio
import logging
import math
import threading
import time
from collections.abc import AsyncGenerator, Generator, Iterator
from contextlib import closing, suppress
from itertools import chain
from typing import NamedTuple

import av
from av.codec.hwaccel import HWAccel

from earsight_protos import earsight_pb2 as pb
from earsight_protos.flat import event_of
from earsight_protos.media.feeds import FeedError
from earsight_protos.statuses import Code, status
from earsight_server.config.cameras import CameraSettings
from earsight_server.errors import BadInput
from earsight_server.events.emitter import Emitter
from earsight_server.events.kinds import is_danger, kind_of
from earsight_server.logs import stream_id
from earsight_server.media.decode import MediaDecoder, TimedFrame
from earsight_server.media.picture import Picture
from earsight_server.media.still_view import LONGEST_HOLD, StillView
from earsight_server.pipeline.objects.track import NO_DETECTOR, finds_objects
from earsight_server.pipeline.questions.inquiry import Past
from earsight_server.pipeline.state import MAX_PICTURE_AGE, StreamState
from earsight_server.pipeline.stream import Stream
from earsight_server.pipeline.track import StreamContext
from earsight_server.runtime.engine import Engine
from earsight_server.runtime.reloading import Reloader

from .camera import Pulled
from .views import ViewEmbedder

log = logging.getLogger(__name__)
FIRST_WAIT, LONGEST_WAIT = 0.25, 1.0
REFUSED_WAIT = 30.0  # Cameras lock an account that is tried too often.
STEADY_SECONDS = 10.0  # A connection that lasts this long starts the waits afresh.
PLAYLIST_PACE = 2.0  # A segment comes all at once. Any faster, and its steps would be dropped.
PULSE_SECONDS, STOP_SECONDS = 1.0, 2.0
QUIETEST = 1e-10  # In power: -100 dBFS.


class _Sense(NamedTuple):
    name: str
    lost: Code
    back: Code


PICTURE = _Sense("picture", Code.NO_PICTURE, Code.CLEAR)
SOUND = _Sense("sound", Code.NO_SOUND, Code.SOUND_BACK)


class Puller:
    """Its statuses can repeat."""

    def __init__(
        self,
        name: str,
        settings: CameraSettings,
        reloader: Reloader,
        hardware: HWAccel | None,
        is_stored: bool = False,
    ) -> None:
        self._views = ViewEmbedder(reloader) if is_stored else None
        self.state = StreamState()
        self._emitter: Emitter | None = None
        self._name, self._settings, self._reloader = name, settings, reloader
        self._hardware, self._metrics = hardware, reloader.current.metrics
        self._loop, self._began = asyncio.get_running_loop(), time.monotonic()
        self._pulled: asyncio.Queue[Pulled | Exception] = asyncio.Queue()
        self._stopped = threading.Event()
        self._reason = Exception()
        self._trouble, self._connected = "", False
        self._has_video = self._told_no_detector = False
        self._heard_at: float | None = None  # None for a camera that has never offered sound.
        self._still_view = StillView()
        self._metrics.reconnects.labels(name)

    @property
    def past(self) -> Past | None:
        return Past.of(self._emitter, self.state) if self._emitter else None

    @property
    def frame_age(self) -> float:
        return time.monotonic() - max(self.state.picture.seen_at, self._began)

    @property
    def sound_age(self) -> float | None:
        return None if self._heard_at is None else time.monotonic() - self._heard_at

    @property
    def audio_level(self) -> float:
        if (self.sound_age or 0) > self._settings.timeout:
            return 10 * math.log10(QUIETEST)
        return 10 * math.log10(self.state.sound.power + QUIETEST)

    def present_picture(self) -> Picture | None:
        """It may wait for the camera's next packet, so keep it off the event loop."""
        self._still_view.await_present()
        return self.state.picture.get()

    async def pulled(self) -> AsyncGenerator[Pulled, None]:
        threading.Thread(target=self._run, name="camera", daemon=True).start()
        try:
            while True:
                try:
                    item = await asyncio.wait_for(self._pulled.get(), PULSE_SECONDS)
                except TimeoutError:
                    pulse = pb.Heartbeat(position=self.state.clock.position)
                    item = Pulled(pb.WatchResponse(heartbeat=pulse))
                if isinstance(item, Exception):
                    raise item
                yield item
        finally:
            self._stopped.set()

    def stop(self, reason: Exception) -> None:
        self._reason = reason
        self._stopped.set()
        self._loop.call_later(STOP_SECONDS, self._pulled.put_nowait, reason)  # If it is stalled.

    def _put(self, item: Pulled | Exception) -> None:
        with suppress(RuntimeError):  # The loop has closed.
            self._loop.call_soon_threadsafe(self._pulled.put_nowait, item)

    def _send(self, response: pb.WatchResponse, picture: Picture | None) -> None:
        event = event_of(response)
        if (
            (is_danger(event) or response.HasField("object"))
            and event.final
            and not self._connected
        ):
            return  # It is closed together with the `offline` status, so as not to be an all-clear.
        if kind_of(event).is_span and not event.final:
            picture = picture or self.state.picture.get(MAX_PICTURE_AGE)
        seq = response.seq  # The camera gives the response another.
        self._put(Pulled(response, picture.jpeg() if picture and self._settings.frames else None))
        if self._views and picture and response.HasField("caption") and not event.final:
            self._views.add(
                picture, lambda view: self._put(Pulled(pb.WatchResponse(seq=seq), view=view))
            )

    def _report(self, code: str) -> None:
        self._put(Pulled(pb.WatchResponse(status=status(code, self.state.clock.position))))

    def _run(self) -> None:
        stream_id.set(self._name)
        wait = FIRST_WAIT
        while not self._stopped.is_set():
            began, cause, refused = time.monotonic(), "its stream ended", False
            try:
                self._connection()
            except BadInput as error:
                cause, refused = str(error), getattr(error.__cause__, "refused", False)
            except Exception:
                cause = "the pipeline failed"
                if not self._stopped.is_set():
                    log.exception("A camera's pipeline failed")
            self.state.picture.clear()
            if self._stopped.is_set():
                break
            if cause != self._trouble:
                log.warning("Camera %s is offline: %s", self._name, cause)
            self._trouble = cause
            self._report(Code.OFFLINE)
            self._metrics.reconnects.labels(self._name).inc()
            wait = FIRST_WAIT if time.monotonic() - began > STEADY_SECONDS else wait
            self._stopped.wait(REFUSED_WAIT if refused else wait)
            wait = min(2 * wait, LONGEST_WAIT)
        if self._views:
            self._views.close()
        self._put(self._reason)

    def _connection(self) -> None:
        """A new bundle takes over between two frames, but never during a danger."""
        framing, zones = self._settings.framing(), self._settings.zones
        with closing(self._frames()) as frames:
            while first := next(frames, None):
                self.state.clock.restart()
                self._emitter = emitter = Emitter(
                    self._name, True, self._send, self._metrics, self.state.clock
                )
                with self._reloader.lease() as engine:
                    config = self._config(engine)
                    context = StreamContext(
                        engine, config, emitter, self.state, framing, zones=zones
                    )
                    Stream(context).run(self._run_of(engine, first, frames))

    def _config(self, engine: Engine) -> pb.StreamConfig:
        """A bundle from before there were objects still gives its captions and sounds."""
        config = self._settings.config()
        if not self._has_video:  # Or a microphone would report that nobody is there.
            config.ClearField("objects")
        if config.HasField("objects") and not finds_objects(engine.manifest):
            config.ClearField("objects")
            if not self._told_no_detector:
                log.warning("Camera %s tells no objects, since %s", self._name, NO_DETECTOR)
            self._told_no_detector = True
        return config

    def _run_of(
        self, engine: Engine, first: TimedFrame, frames: Iterator[TimedFrame]
    ) -> Iterator[TimedFrame]:
        for frame in chain([first], frames):
            yield frame._replace(time=max(frame.time - first.time, 0))
            if engine is not self._reloader.current and not self.state.sound.hears_danger:
                return

    def _frames(self) -> Generator[TimedFrame, None, None]:
        settings, damaged = self._settings, self._metrics.drops.labels("damaged_packet")
        # Frames that are held must not be taken for a picture that has stopped.
        self._still_view = StillView(settings.framing(), min(LONGEST_HOLD, settings.timeout / 2))
        decoder = MediaDecoder(True, damaged.inc, self._hardware, still_view=self._still_view)
        try:
            with (
                settings.open() as feed,
                closing(decoder.opened(feed)) as frames,
            ):
                paced = self._paced(frames) if feed.format.name == "hls" else frames
                if feed.streams.audio and self._heard_at is None:
                    self._heard_at = time.monotonic()
                self._has_video = bool(feed.streams.video)
                yield from self._watched(paced)
        except FeedError as error:
            raise BadInput(str(error)) from error
        finally:
            self._connected = False

    def _watched(self, frames: Iterator[TimedFrame]) -> Iterator[TimedFrame]:
        """One track can go on when the other has stopped, and so keep the timeout from passing."""
        expected = [PICTURE] * self._has_video + [SOUND] * (self._heard_at is not None)
        latest: dict[_Sense, float] = {}
        missing: set[_Sense] = set()
        reached = 0.0  # By either track. One that joins late may be stamped behind the other.
        for number, frame in enumerate(frames):
            if self._stopped.is_set():
                return
            if number == 0:
                self._trouble, self._connected = "", True
                log.info("Camera %s is online", self._name)
            own = SOUND if isinstance(frame.frame, av.AudioFrame) else PICTURE
            if own is SOUND:
                self._heard_at = time.monotonic()
                if self.state.sound.hears_danger:
                    self._still_view.wake()
            # The sound may have been lost on an earlier connection.
            is_back = own not in latest and (own in missing or own is SOUND)
            latest[own] = reached = max(reached, frame.time)
            for sense in expected:
                if sense not in missing and reached - latest.get(sense, 0) > self._settings.timeout:
                    if sense is SOUND or sense not in latest:
                        self._report(sense.lost)
                    if sense in latest:
                        raise BadInput(f"its {sense.name} has stopped")
                    missing.add(sense)
            missing.discard(own)
            if is_back and own is PICTURE:
                self._report(own.back)
            yield frame
            if is_back and own is SOUND:  # After the connection's own `online`.
                self._report(own.back)

    def _paced(self, frames: Iterator[TimedFrame]) -> Iterator[TimedFrame]:
        due = reached = 0.0
        for frame in frames:
            now, step = time.monotonic(), max(frame.time - reached, 0)
            due, reached = max(due + step / PLAYLIST_PACE, now), reached + step
            self._stopped.wait(due - now)
            yield frame
