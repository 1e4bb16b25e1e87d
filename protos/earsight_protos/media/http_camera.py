"""Opens an HTTP address by what it sends: MJPEG, one picture a request, or any other media."""

import errno
import re
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import ExitStack, closing, suppress
from itertools import chain, islice
from typing import Any

import av
from av.container import InputContainer

from . import mjpeg
from .chunks import ChunkReader, head_of
from .image_video import open_image
from .images import SENT_SIDE, BadImage, image_to_jpeg, is_image, read_frames, read_image

POLL_SECONDS = 0.5
HEAD_BYTES = 64
# A boundary, or a part's header, which may follow a boundary that lacks its dashes.
_MULTIPART = re.compile(rb"\s*(--|([!-~]+\r?\n)?[A-Za-z-]{4,}:)")
# The body as it comes, with nothing read ahead.
RAW = {"raw_packet_size": "65536", "probesize": "32"}

Connect = Callable[..., InputContainer]  # Takes a format or none, and more of FFmpeg's options.


def open_http(connect: Connect, timeout: float, stack: ExitStack) -> InputContainer:
    """A stream takes one connection, because small cameras serve no more."""
    response = stack.enter_context(connect("data", **RAW))
    sized = (response.size or 0) > 0
    rest = stack.enter_context(closing(body_of(response)))
    head = head_of(rest, HEAD_BYTES)
    body = chain([head], rest)
    if (is_playlist := head.startswith(b"#EXTM3U")) or (sized and not is_image(head)):
        rest.close()  # FFmpeg has to fetch these itself, to seek or to follow links.
        return connect("hls" if is_playlist else None)
    if _MULTIPART.match(head):
        return _open_pictures(_streamed(body, timeout))
    if not is_image(head):
        return _open_chunks(body, None, analyzeduration="1000000")
    if head.startswith(mjpeg.START) and not sized:
        return _open_pictures(_streamed_or_polled(body, connect, timeout))
    data = _read_all(body)
    if mjpeg.is_motion_jpeg([data]):  # A recording.
        rest.close()
        return connect()
    if len(list(islice(read_frames(data, SENT_SIDE), 2))) > 1:
        return open_image(data)
    return _open_pictures(chain([_as_frame(data)], _polled(connect, timeout)))


def _open_chunks(chunks: Iterable[bytes], format: str | None, **options: str) -> InputContainer:
    options |= {"protocol_whitelist": "none", "fpsprobesize": "0"}
    return av.open(ChunkReader(chunks), "r", format, container_options=options)


def _open_pictures(pictures: Iterator[bytes]) -> InputContainer:
    if (first := next(pictures, None)) is None:
        raise ValueError("it sent no JPEG picture")
    return _open_chunks(mjpeg.multipart(chain([first], pictures)), "mpjpeg", probesize="32")


def body_of(response: Any) -> Generator[bytes, None, None]:
    """Of a response that was opened with the format `data`."""
    with response:
        try:
            yield from (bytes(packet) for packet in response.demux() if packet.size)
        except av.FFmpegError as error:
            # This is also how FFmpeg reports the end of a body that has no length.
            if error.errno != errno.EIO or (response.size or 0) > 0:
                raise


def _read_all(body: Iterator[bytes]) -> bytes:
    return head_of(body, mjpeg.MAX_PICTURE_BYTES)


def _as_frame(data: bytes) -> bytes:
    return data if data.startswith(mjpeg.START) else image_to_jpeg(read_image(data, SENT_SIDE))


def _streamed(body: Iterator[bytes], timeout: float) -> Iterator[bytes]:
    """Bytes that hold no picture must not keep the timeout from passing."""

    def until_deadline() -> Iterator[bytes]:
        for chunk in body:
            yield chunk
            if time.monotonic() > deadline:
                raise TimeoutError("it sent no picture in time")

    deadline = time.monotonic() + timeout
    for picture in mjpeg.split_jpegs(until_deadline()):
        yield picture
        deadline = time.monotonic() + timeout


def _streamed_or_polled(body: Iterator[bytes], connect: Connect, timeout: float) -> Iterator[bytes]:
    """A body that begins with a JPEG and has no length shows which it is only by going on."""
    count = 0
    for picture in _streamed(body, timeout):
        count += 1
        yield picture
    if count == 1:
        yield from _polled(connect, timeout)


def _polled(connect: Connect, timeout: float) -> Iterator[bytes]:
    """A busy camera fails a request now and then, which is no reason to call it offline."""
    asked = answered = time.monotonic()
    while time.monotonic() < answered + timeout:
        time.sleep(max(0, asked + POLL_SECONDS - time.monotonic()))
        asked = time.monotonic()
        try:
            with closing(body_of(connect("data", **RAW))) as body:
                data = _read_all(body)
        except (av.HTTPUnauthorizedError, av.HTTPForbiddenError):
            raise  # Cameras lock an account that is tried too often.
        except av.FFmpegError:
            continue
        with suppress(BadImage):
            yield _as_frame(data)
            answered = time.monotonic()
    raise TimeoutError("it sent no picture in time")
