"""Opens a network camera or capture devices, for whichever end reads them."""

import queue
import threading
import time
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from typing import Any, NamedTuple, Self

import av
from av.container import InputContainer

from .devices import OWN_SIZE, checked_size, is_device, microphone_device, open_device
from .images import BadImage
from .network import open_url
from .urls import HOW_TO_ESCAPE, parse_url

UNTIMED_FORMATS = {
    "mpjpeg",
    "mjpeg",
    "jpeg_pipe",
    "h264",
    "hevc",
}  # FFmpeg takes these for 25 a second.
RAW_AUDIO = "s16le"  # Timed by its count of samples, which strays from the clock as some are lost.
MAX_DRIFT_SECONDS = 1.0
MAX_WAITING_PACKETS = 64
DEVICE_POLL_SECONDS = 0.005
READ_ERRORS = (av.FFmpegError, OSError, ValueError)


class FeedError(Exception):
    """A feed that could not be opened or read.

    Its text never holds the address, which may hold a password."""

    def __init__(self, error: Exception, hint: str = "") -> None:
        causes: dict[type, str] = {
            av.ExitError: "it sent nothing in time",
            av.InvalidDataError: "it is not video or audio, or is cut short",
            BadImage: f"its image {error}",
        }
        known = (text for kind, text in causes.items() if isinstance(error, kind))
        cause = next(known, None) or getattr(error, "strerror", None) or str(error)
        super().__init__(f"{cause} ({hint})" if hint else cause)
        self.refused = isinstance(error, av.HTTPUnauthorizedError | av.HTTPForbiddenError)


class FeedStreams(NamedTuple):
    """A feed's tracks, as a container's `streams` has them."""

    video: list[Any]
    audio: list[Any]


class Feed:
    """A network camera or capture devices, read as one container.

    A microphone takes the place of the source's own sound. `certificate` is a file that vouches
    for a network camera, and `size` is a webcam's."""

    def __init__(
        self,
        location: str,
        microphone: str,
        timeout: float,
        options: Mapping[str, str],
        certificate: str | None = None,
        size: str = OWN_SIZE,
    ) -> None:
        hint = ""
        try:
            with ExitStack() as stack:
                if is_device(location):
                    source = open_device(location, checked_size(size), timeout, stack)
                else:
                    url = parse_url(location)
                    hint = HOW_TO_ESCAPE if url.is_ambiguous else ""
                    source = open_url(url, certificate, timeout, options, stack)
                self._inputs = [stack.enter_context(source)]
                if microphone:
                    sound = open_device(microphone_device(microphone), OWN_SIZE, timeout, stack)
                    self._inputs.append(stack.enter_context(sound))
                self.close = stack.pop_all().close
        except READ_ERRORS as error:
            raise FeedError(error, hint) from None
        first, last = self._inputs[0], self._inputs[-1]
        self.format, self.duration = first.format, first.duration
        self.streams = FeedStreams(list(first.streams.video), list(last.streams.audio))
        sized = (first.size or 0) > 0 and first.format.name != "hls"
        self.endless = is_device(location) or not (first.duration or sized)
        self._untimed = first.format.name in UNTIMED_FORMATS and self.endless

    def demux(self, streams: Sequence[Any]) -> Generator[Any, None, None]:
        """Close the generator before the feed."""
        try:
            if len(self._inputs) == 1 and not self._untimed:
                yield from packets_of(self._inputs[0], streams)
            else:
                yield from _merged([self._retimed(each, streams) for each in self._inputs])
        except READ_ERRORS as error:
            raise FeedError(error) from None

    def _retimed(self, container: InputContainer, streams: Sequence[Any]) -> Iterator[Any]:
        """Each input has a clock of its own, or none. This puts them on the one here."""
        shift, untimed = None, self._untimed and container is self._inputs[0]
        max_drift = MAX_DRIFT_SECONDS if container.format.name == RAW_AUDIO else float("inf")
        if not (own := [stream for stream in streams if stream.container is container]):
            return
        for packet in packets_of(container, own):
            if packet.size:
                pts = packet.pts or 0
                now = round(time.monotonic() / packet.time_base) - pts
                if shift is None or untimed or abs(now - shift) * packet.time_base > max_drift:
                    shift = now
                packet.pts, packet.dts = pts + shift, (packet.dts or pts) + shift
            yield packet

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def packets_of(container: Any, streams: Sequence[Any]) -> Generator[Any, None, None]:
    while True:
        try:
            yield from container.demux(streams)
            return
        except IndexError:  # At the end, PyAV stumbles over a stream that appeared on the way.
            return
        except av.BlockingIOError:  # Some devices have to be asked again.
            time.sleep(DEVICE_POLL_SECONDS)


def _merged(sources: Sequence[Iterator[Any]]) -> Iterator[Any]:
    """Each is read on a thread, as its packets come. All end with the first."""
    waiting: queue.Queue[Any] = queue.Queue(MAX_WAITING_PACKETS)
    ended = threading.Event()

    def read(source: Iterator[Any]) -> None:
        outcome = None
        try:
            while not ended.is_set() and (packet := next(source, None)) is not None:
                waiting.put(packet)
        except Exception as error:
            outcome = error
        waiting.put(outcome)

    threads = [threading.Thread(target=read, args=[each], daemon=True) for each in sources]
    for thread in threads:
        thread.start()
    try:
        while (item := waiting.get()) is not None:
            if isinstance(item, Exception):
                raise item
            yield item
    finally:
        ended.set()
        while any(thread.is_alive() for thread in threads):
            with suppress(queue.Empty):
                waiting.get(timeout=DEVICE_POLL_SECONDS)
