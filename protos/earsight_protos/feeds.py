"""Opens a network camera or capture devices, for whichever end reads them."""

import queue
import threading
import time
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from typing import Any, NamedTuple, Self

import av
from av.container import InputContainer

from .srt import SrtStream

DEVICES = ("v4l2", "alsa", "avfoundation", "dshow", "lavfi")  # Named as FORMAT:NAME.
# A playlist can name other addresses, but never a file.
PROTOCOLS = "http,https,rtmp,rtmps,rtp,srtp,tcp,tls,udp,crypto,httpproxy"
UNTIMED = {"mpjpeg", "mjpeg", "jpeg_pipe", "h264", "hevc"}  # FFmpeg takes these for 25 a second.
PLAYLIST_TIMEOUT = 30.0  # A playlist is quiet for as long as a segment lasts.
MAX_WAITING_PACKETS = 64
DEVICE_POLL_SECONDS = 0.005


class FeedError(Exception):
    """Its text never holds the address, which may hold a password."""

    def __init__(self, error: Exception) -> None:
        causes: dict[type, str] = {
            av.ExitError: "it sent nothing in time",
            av.InvalidDataError: "it is not video or audio, or is cut short",
        }
        super().__init__(causes.get(type(error)) or getattr(error, "strerror", None) or str(error))
        self.refused = isinstance(error, av.HTTPUnauthorizedError | av.HTTPForbiddenError)


class Streams(NamedTuple):
    video: list[Any]
    audio: list[Any]


def is_device(location: str) -> bool:
    return location.startswith(("/dev/video", "/dev/v4l/", *(f"{each}:" for each in DEVICES)))


def is_playlist(location: str) -> bool:
    return ".m3u8" in location


class Feed:
    """Reads as a container does. A microphone takes the place of the source's own sound."""

    def __init__(
        self, location: str, microphone: str, timeout: float, options: Mapping[str, str]
    ) -> None:
        try:
            with ExitStack() as stack:
                self._inputs = [_open(location, timeout, options, stack)]
                if microphone:
                    device = microphone if is_device(microphone) else f"alsa:{microphone}"
                    self._inputs.append(_open(device, timeout, {}, stack))
                self.close = stack.pop_all().close
        except (av.FFmpegError, OSError, ValueError) as error:
            raise FeedError(error) from None
        first, last = self._inputs[0], self._inputs[-1]
        self.format, self.duration = first.format, first.duration
        self.streams = Streams(list(first.streams.video), list(last.streams.audio))
        sized = (first.size or 0) > 0 and first.format.name != "hls"
        self.endless = is_device(location) or not (first.duration or sized)
        self._untimed = first.format.name in UNTIMED and self.endless

    def demux(self, streams: Sequence[Any]) -> Generator[Any, None, None]:
        """Close the generator before the feed."""
        try:
            if len(self._inputs) == 1 and not self._untimed:
                yield from packets_of(self._inputs[0], streams)
            else:
                yield from _merged([self._clocked(each, streams) for each in self._inputs])
        except av.FFmpegError as error:
            raise FeedError(error) from None

    def _clocked(self, container: InputContainer, streams: Sequence[Any]) -> Iterator[Any]:
        """Each input has a clock of its own, or none. This puts them on the one here."""
        shift, untimed = None, self._untimed and container is self._inputs[0]
        if not (own := [stream for stream in streams if stream.container is container]):
            return
        for packet in packets_of(container, own):
            if packet.size:
                pts = packet.pts or 0
                if shift is None or untimed:
                    shift = round(time.monotonic() / packet.time_base) - pts
                packet.pts, packet.dts = pts + shift, (packet.dts or pts) + shift
            yield packet

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _open(location: str, timeout: float, more: Mapping[str, str], stack: ExitStack) -> Any:
    source: Any = location
    format, options = None, {"fpsprobesize": "0", **more}
    if location.startswith("/dev/"):
        format = "v4l2"
    elif is_device(location):
        format, source = location.split(":", 1)
    elif location.startswith("srt://"):
        format, source = "mpegts", stack.enter_context(closing(SrtStream(location, timeout)))
    elif location.startswith(("rtsp://", "rtsps://")):
        options["rtsp_flags"] = "prefer_tcp"
    elif is_playlist(location):
        options["live_start_index"], timeout = "-1", max(timeout, PLAYLIST_TIMEOUT)
    if format == "avfoundation":
        options["framerate"] = "30"  # Its default is one that most cameras refuse.
    container = av.open(source, "r", format, container_options=options, timeout=timeout)
    return stack.enter_context(container)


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
