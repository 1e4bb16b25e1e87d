"""One call to the server: it sends what is fresh, and knows how far the server has come."""

import queue
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import suppress

import av

from earsight.client import Client
from earsight.errors import EarsightError
from earsight.events import Event, Ready
from earsight.media import Ask, AudioFormat, Media, SetVerbosity, StreamOptions

from .capture import Capture
from .encoders import H264, VIDEO_BITS, Jpeg, Opus

HEARTBEAT_SECONDS = 0.5
THIN_AFTER = 1.5  # While the server is this many seconds behind, only sound is sent.
LOST_AFTER = 4.0
SLACK = 0.15  # Between a packet's time and the position that the server gives for it.
POLL_SECONDS = 0.05


class Connection:
    def __init__(
        self, client: Client, capture: Capture, fps: float, options: StreamOptions
    ) -> None:
        self.events: queue.SimpleQueue[Event] = queue.SimpleQueue()
        self.controls: queue.SimpleQueue[Ask | SetVerbosity] = queue.SimpleQueue()
        self.origin = 0.0  # When the stream's first packet was captured.
        self.confirmed = False  # Whether the server has shown that it is keeping up.
        self.error: Exception | None = None
        self.ended = False
        self._client, self._capture, self._fps, self._options = client, capture, fps, options
        self._unconfirmed: deque[float] = deque()
        self._answered = self._excused = time.monotonic()
        self._ready, self._closed = threading.Event(), False
        threading.Thread(target=self._receive, name="link", daemon=True).start()

    def is_lost(self, now: float) -> bool:
        """A link that is too slow to be of use is as lost as one that is cut."""
        silent = now - self._answered > LOST_AFTER
        return bool(self.error) or silent or min(self._lag(now), now - self._excused) > LOST_AFTER

    def close(self) -> None:
        self._closed = True
        self._ready.set()
        # Closing waits for a send that is under way, which a dead link never finishes.
        threading.Thread(target=self._client.close, daemon=True).start()

    def _lag(self, now: float) -> float:
        with suppress(IndexError):
            return now - self._unconfirmed[0]
        return 0

    def _receive(self) -> None:
        options = self._options.copy()
        options["heartbeat_seconds"] = HEARTBEAT_SECONDS
        options["audio"] = AudioFormat("opus", channels=2)
        try:
            for event in self._client.stream(
                self._media(), live=True, on_position=self._reached, **options
            ):
                self._ready.set() if isinstance(event, Ready) else self.events.put(event)
            if not self._capture.ended:
                raise EarsightError("the server ended the call")
            self.ended = True
        except Exception as error:
            self.error = error

    def _reached(self, position: float) -> None:
        self._answered = time.monotonic()
        while self._unconfirmed and self._unconfirmed[0] <= self.origin + position + SLACK:
            self._unconfirmed.popleft()
        self.confirmed |= self._ready.is_set() and self._lag(self._answered) < LOST_AFTER / 2

    def _media(self) -> Iterator[Media]:
        video = (Jpeg if self._options.get("video") == "jpeg" else H264)(self._fps)
        audio: Opus | None = None
        self._ready.wait()
        while not self._closed:
            with suppress(queue.Empty):
                control = self.controls.get_nowait()
                if isinstance(control, Ask) and control.still:
                    self._excused = time.monotonic() + 8 * len(control.still) / VIDEO_BITS
                yield control
            try:
                when, frame = self._capture.take(POLL_SECONDS)
            except queue.Empty:
                if self._capture.ended:
                    return
                continue
            is_video = isinstance(frame, av.VideoFrame)
            if is_video and self._lag(time.monotonic()) > THIN_AFTER:
                continue
            if is_video:
                packets = video.packets(when, frame)
            else:
                audio = audio or Opus(frame.layout.nb_channels)
                packets = audio.packets(when, frame)
            for packet in packets:
                self.origin = self.origin or packet.time
                self._unconfirmed.append(packet.time)
                yield packet
