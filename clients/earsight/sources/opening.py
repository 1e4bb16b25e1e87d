"""Opens a file, a URL, a capture device or standard input as container bytes."""

import os
import sys
import tempfile
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain, tee
from pathlib import Path
from typing import Any

import av

from earsight.errors import EarsightError
from earsight.media import CHUNK_BYTES
from earsight_protos.limits import MAX_NAME_LENGTH
from earsight_protos.media import mjpeg
from earsight_protos.media.chunks import ChunkReader, head_of
from earsight_protos.media.devices import OWN_SIZE, is_device
from earsight_protos.media.feeds import Feed, FeedError
from earsight_protos.media.image_video import open_image
from earsight_protos.media.images import BadImage, is_image
from earsight_protos.media.urls import may_hold_password, parse_url

from .remux import MediaInput, remux, usable_streams

# Files in these formats go as they are. An MP4's index may be at its end, so it is remuxed.
STREAMABLE = {"mpegts", "matroska,webm"}
TIMEOUT_SECONDS = 15.0
HEAD_BYTES = 4096
MP4_BOXES = (b"ftyp", b"moov", b"mdat", b"wide", b"free", b"skip")  # With which a file may begin.
MATROSKA_START, TS_START, TS_PACKET_BYTES = b"\x1a\x45\xdf\xa3", b"G", 188
MEDIA_ERRORS = (av.FFmpegError, FeedError, BadImage)


@dataclass(frozen=True)
class Source:
    """An opened source, as the container bytes that a server takes."""

    name: str
    live: bool
    chunks: Generator[bytes, None, None]
    seconds: float | None = None  # Its length, if it says.


def open_source(
    source: str | os.PathLike[str],
    realtime: bool = False,
    microphone: str = "",
    camera_certificate: str | os.PathLike[str] | None = None,
    size: str = OWN_SIZE,
) -> Source:
    """With `realtime`, a recording is played at its own pace, as a live source."""
    location = os.fspath(source)
    name, path = name_of(location), Path(location)
    if not (microphone or _is_feed(location)):
        if location == "-":
            return Source(name, realtime, _standard_input(realtime))
        if os.path.exists(path) and path.is_fifo():
            return Source(name, realtime, _piped(partial(path.open, "rb", 0), name, realtime))
    container, endless = open_media(location, microphone, camera_certificate, size)
    # What was opened may be a video made of an image, and not the file itself.
    is_the_file = not isinstance(container, Feed) and container.name == str(path.absolute())
    if is_the_file and container.format.name in STREAMABLE and not realtime:
        with container:
            return Source(name, False, _file_bytes(path.absolute()), _duration(container))
    live = realtime or endless
    chunks = _remuxed(container, name, live, not endless and live)
    return Source(name, live, chunks if live else _batched(chunks), _duration(container))


def name_of(location: str) -> str:
    name = "stdin" if location == "-" else Path(location).name
    if "://" in location or _is_mistyped_url(location):
        name = "url"
        with suppress(ValueError):
            name = parse_url(location).name
    return os.fsencode(name).decode(errors="replace")[:MAX_NAME_LENGTH]


def open_media(
    location: str,
    microphone: str = "",
    camera_certificate: str | os.PathLike[str] | None = None,
    size: str = OWN_SIZE,
) -> tuple[MediaInput, bool]:
    """Also says whether it is live, and so has no end."""
    if _is_mistyped_url(location):
        raise EarsightError("there is no such file, and a URL starts like rtsp:// or http://")
    if not _is_feed(location):
        if microphone:
            raise EarsightError("a microphone goes with a capture device or a camera's URL")
        return _open_file(Path(location).absolute(), location), False
    name = name_of(location) if "://" in location else location
    certificate = os.fspath(camera_certificate) if camera_certificate else None
    try:
        feed = Feed(location, microphone, TIMEOUT_SECONDS, {}, certificate, size)
    except FeedError as error:
        raise EarsightError(f"cannot open {name}: {error}") from None
    return _require_usable(feed, name), feed.endless


def is_path(location: str) -> bool:
    """Whether it names a file or a folder, be there one or not."""
    return not (location == "-" or _is_feed(location) or _is_mistyped_url(location))


def _is_mistyped_url(location: str) -> bool:
    return may_hold_password(location) and not (_is_feed(location) or os.path.exists(location))


def _is_feed(location: str) -> bool:
    return "://" in location or is_device(location)


def _duration(container: MediaInput) -> float | None:
    return container.duration / av.time_base if container.duration else None


def _open_file(path: Path, name: str) -> MediaInput:
    if path.is_file() and os.access(path, os.R_OK):  # FFmpeg has the words for any other case.
        with closing(_file_bytes(path)) as chunks:
            if image := _image_in(head_of(chunks, HEAD_BYTES), chunks)[0]:
                return _open_image(image, name)
    return _open_container(str(path), name)


def _image_in(head: bytes, rest: Iterator[bytes]) -> tuple[bytes, Iterator[bytes]]:
    """All the bytes if they are an image, or else none, with the chunks from their start."""
    chunks: Iterator[bytes] = chain([head], rest)
    if not is_image(head):
        return b"", chunks
    if head.startswith(mjpeg.START):  # So does a video of JPEGs, which may have no end.
        ahead, chunks = tee(chunks)
        with suppress(ValueError):
            if mjpeg.is_motion_jpeg(ahead):
                return b"", chunks
    return b"".join(chunks), chunks


def _open_image(data: bytes, name: str) -> MediaInput:
    try:
        return open_image(data)
    except BadImage as error:
        raise EarsightError(f"{name} {error}") from None


def _open_container(source: Any, name: str, **options: str) -> MediaInput:
    try:
        container = av.open(source, "r", container_options=options)
    except (av.InvalidDataError, EOFError):
        raise EarsightError(f"{name} is not video or audio, or is cut short") from None
    except av.FFmpegError as error:
        raise EarsightError(f"cannot open {name}: {error.strerror}") from None
    return _require_usable(container, name)


def _require_usable(container: MediaInput, name: str) -> MediaInput:
    if container.format.name == "tty" or not usable_streams(container):
        container.close()
        raise EarsightError(f"{name} has no video or audio that can be decoded")
    return container


def _remuxed(
    container: MediaInput, name: str, live: bool, paced: bool
) -> Generator[bytes, None, None]:
    with container, closing(remux(container, live, paced)) as chunks:
        try:
            yield from chunks
        except MEDIA_ERRORS as error:
            raise EarsightError(f"cannot read the rest of {name}: {FeedError(error)}") from None


def _batched(chunks: Generator[bytes, None, None]) -> Generator[bytes, None, None]:
    """Fewer, larger messages."""
    batch = bytearray()
    with closing(chunks):
        try:
            for chunk in chunks:
                batch += chunk
                if len(batch) >= CHUNK_BYTES:
                    yield bytes(batch)
                    batch.clear()
        except EarsightError:
            yield bytes(batch)
            raise
    yield bytes(batch)


def _file_bytes(path: Path) -> Generator[bytes, None, None]:
    with path.open("rb") as file:
        yield from iter(partial(file.read, CHUNK_BYTES), b"")


def _standard_input(realtime: bool) -> Generator[bytes, None, None]:
    # Unbuffered: Python aborts at exit if a thread is still waiting inside a buffered read.
    return _piped(partial(open, sys.stdin.fileno(), "rb", 0, closefd=False), "stdin", realtime)


def _piped(opener: Any, name: str, realtime: bool) -> Generator[bytes, None, None]:
    with opener() as pipe:
        rest = iter(partial(pipe.read, CHUNK_BYTES), b"")
        if not (head := head_of(rest, HEAD_BYTES)):
            raise EarsightError(f"{name} is empty")
        image, chunks = _image_in(head, rest)
        if image:
            yield from _remuxed(_open_image(image, name), name, realtime, realtime)
        elif _must_seek(head):
            with tempfile.TemporaryFile() as spool:
                spool.writelines(chunks)
                spool.seek(0)
                yield from _remuxed(_open_container(spool, name), name, realtime, realtime)
        elif _is_streamable(head) and not realtime:
            yield from chunks
        else:
            opened = _open_container(
                ChunkReader(chunks), name, fpsprobesize="0", protocol_whitelist="none"
            )
            yield from filter(None, _remuxed(opened, name, realtime, realtime))


def _must_seek(head: bytes) -> bool:
    """An MP4 that is not fragmented, or a CAF, may have its index at its end."""
    return (head[4:8] in MP4_BOXES and b"mvex" not in head[:HEAD_BYTES]) or head.startswith(b"caff")


def _is_streamable(head: bytes) -> bool:
    is_ts = head[: 3 * TS_PACKET_BYTES : TS_PACKET_BYTES] == 3 * TS_START
    return is_ts or head.startswith(MATROSKA_START) or head[4:8] == b"ftyp"
