"""One call to the server: it sends what is fresh, and knows how far the server has come."""

import queue
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import av

from earsight.client import Client
from earsight.errors import EarsightError
from earsight.events import Event, Ready
from earsight.media import Ask, AudioFormat, Media, SetVerbosity, StreamOptions

from .capture import Capture
from .encoders import VIDEO_BITS, H264Encoder, JpegEncoder, OpusEncoder

HEARTBEAT_SECONDS = 0.5
AUDIO_ONLY_LAG_SECONDS = 1.5  # While the server is this far behind, only sound is sent.
TIMEOUT_SECONDS = 4.0
POSITION_TOLERANCE = 0.15  # Between a packet's time and the position that the server gives for it.
POLL_SECONDS = 0.05


class Connection:
    """One live `Watch` call, run on a thread. A lost one is replaced, and never reused."""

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
        self._last_response = self._upload_ends = time.monotonic()
        self._ready, self._closed = threading.Event(), False
        threading.Thread(target=self._receive, name="connection", daemon=True).start()

    def is_lost(self, now: float) -> bool:
        """A connection that is too slow to be of use is as lost as one that is cut."""
        silent = now - self._last_response > TIMEOUT_SECONDS
        return (
            bool(self.error)
            or silent
            or min(self._lag(now), now - self._upload_ends) > TIMEOUT_SECONDS
        )

    def expect_upload(self, size: int) -> None:
        """On a slow link, that many bytes hold the stream up, and that is no fault."""
        self._upload_ends = time.monotonic() + 8 * size / VIDEO_BITS

    def close(self) -> None:
        self._closed = True
        self._ready.set()
        # Closing waits for a send that is under way, which a dead network never finishes.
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
                self._media(), live=True, on_position=self._on_position, **options
            ):
                if isinstance(event, Ready):
                    self._ready.set()
                else:
                    self.events.put(event)
            if not self._capture.ended:
                raise EarsightError("the server ended the call")
            self.ended = True
        except Exception as error:
            self.error = error

    def _on_position(self, position: float) -> None:
        self._last_response = time.monotonic()
        while (
            self._unconfirmed
            and self._unconfirmed[0] <= self.origin + position + POSITION_TOLERANCE
        ):
            self._unconfirmed.popleft()
        self.confirmed |= (
            self._ready.is_set() and self._lag(self._last_response) < TIMEOUT_SECONDS / 2
        )

    def _media(self) -> Iterator[Media]:
        video = (JpegEncoder if self._options.get("video") == "jpeg" else H264Encoder)(self._fps)
        audio: OpusEncoder | None = None
        self._ready.wait()
        while not self._closed:
            with suppress(queue.Empty):
                control = self.controls.get_nowait()
                if isinstance(control, Ask) and control.still:
                    self.expect_upload(len(control.still))
                yield control
            try:
                when, frame, own_voice = self._capture.take(POLL_SECONDS)
            except queue.Empty:
                if self._capture.ended:
                    return
                continue
            is_video = isinstance(frame, av.VideoFrame)
            if is_video and self._lag(time.monotonic()) > AUDIO_ONLY_LAG_SECONDS:
                continue
            if is_video:
                packets = video.packets(when, frame)
            else:
                audio = audio or OpusEncoder(frame.layout.nb_channels)
                packets = (replace(p, own_voice=own_voice) for p in audio.packets(when, frame))
            for packet in packets:
                self.origin = self.origin or packet.time
                self._unconfirmed.append(packet.time)
                yield packet
