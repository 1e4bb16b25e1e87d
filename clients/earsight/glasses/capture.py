"""Reads the camera and the microphone on a thread, and keeps only what is fresh."""

import math
import os
import queue
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from functools import partial
from typing import Any, NamedTuple

import av

from earsight.errors import EarsightError
from earsight.sources.opening import MEDIA_ERRORS, open_media
from earsight.sources.pacing import Pacer
from earsight.sources.remux import MediaInput, usable_streams
from earsight_protos.media.devices import LARGEST
from earsight_protos.media.feeds import packets_of
from earsight_protos.media.orientation import Orientation

KEPT_SECONDS = 1.0
REOPEN_SECONDS = 1.0


class TimedFrame(NamedTuple):
    """A frame of video or audio, and when it was captured."""

    time: float  # On the monotonic clock.
    frame: Any
    own_voice: bool = False  # Whether the glasses or their wearer may be heard in it.


class Capture:
    """The last second of a source's frames.

    A recording is played at its own pace, once. A device is opened again whenever it fails."""

    def __init__(
        self,
        location: str,
        microphone: str,
        fps: float,
        orientation: Orientation | None,
        camera_certificate: str | None = None,
        size: str = LARGEST,
    ) -> None:
        self._open = partial(open_media, location, microphone, camera_certificate, size)
        self._interval = 1 / fps
        self._input, self._endless = self._open()
        self.latest = {stream.type: time.monotonic() for stream in usable_streams(self._input)}
        self._orientation = orientation
        self._picture: av.VideoFrame | None = None
        self.ended = False
        self.is_file = os.path.isfile(location)  # If so, the voice cannot get into it.
        self.own_voice_until = -math.inf
        self.on_audio: Callable[[float, av.AudioFrame], object] | None = None
        self._frames: deque[TimedFrame] = deque()
        self._changed = threading.Condition()
        self._picture_due = 0.0

    def start(self) -> None:
        self.latest = dict.fromkeys(self.latest, time.monotonic())
        threading.Thread(target=self._run, name="capture", daemon=True).start()

    def take(self, seconds: float) -> TimedFrame:
        with self._changed:
            self._changed.wait_for(lambda: self._frames, seconds)
            self._drop_stale()
            if not self._frames:
                raise queue.Empty
            return self._frames.popleft()

    def picture(self) -> av.VideoFrame | None:
        """The latest, at its full size."""
        return self._picture and self._upright(self._picture)

    def _upright(self, frame: av.VideoFrame) -> av.VideoFrame:
        return (self._orientation or Orientation.from_metadata(frame)).apply(frame)

    def _run(self) -> None:
        try:
            self._read(self._input)
            while self._endless:
                time.sleep(REOPEN_SECONDS)
                with suppress(EarsightError):
                    self._read(self._open()[0])
        finally:
            self.ended = not self._endless

    def _read(self, source: MediaInput) -> None:
        pacer = Pacer()
        packets = packets_of(source, usable_streams(source))
        with source, closing(packets), suppress(*MEDIA_ERRORS):
            for frame in _decoded(packets):
                if not self._endless and frame.time is not None:
                    pacer.wait_until(frame.time)
                self._add(frame, time.monotonic())

    def _add(self, frame: Any, now: float) -> None:
        is_video = isinstance(frame, av.VideoFrame)
        self.latest["video" if is_video else "audio"] = now
        if is_video:
            self._picture = frame
            if now < self._picture_due:
                return
            self._picture_due = max(self._picture_due, now - self._interval / 2) + self._interval
            frame = self._upright(frame)
        elif on_audio := self.on_audio:
            on_audio(now, frame)
        with self._changed:
            self._frames.append(TimedFrame(now, frame, now < self.own_voice_until))
            self._drop_stale()
            self._changed.notify()

    def _drop_stale(self) -> None:
        while self._frames and time.monotonic() - self._frames[0].time > KEPT_SECONDS:
            self._frames.popleft()


def _decoded(packets: Iterator[Any]) -> Iterator[Any]:
    for packet in packets:
        with suppress(av.FFmpegError):  # A damaged packet costs only itself.
            yield from packet.decode()
