"""Opens a file, a URL, a capture device or standard input as container bytes."""

import os
import shutil
import sys
import tempfile
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import av

from earsight_protos.feeds import Feed, FeedError, is_device
from earsight_protos.limits import MAX_NAME_LENGTH

from .errors import EarsightError
from .media import CHUNK_BYTES
from .remux import Opened, remux, usable_streams

# Files in these formats go as they are. An MP4's index may be at its end, so it is rewrapped.
STREAMABLE = {"mpegts", "matroska,webm"}
TIMEOUT_SECONDS = 15.0
MP4_HEAD_BYTES = 4096


@dataclass(frozen=True)
class Source:
    name: str
    live: bool
    chunks: Generator[bytes, None, None]
    seconds: float | None = None  # Its length, if it says.


def open_source(
    source: str | os.PathLike[str], realtime: bool = False, microphone: str = ""
) -> Source:
    """With `realtime`, a recording is played at its own pace, as a live source."""
    location = os.fspath(source)
    name, path = name_of(location), Path(location)
    if not (microphone or _is_feed(location)):
        if location == "-":
            return Source(name, realtime, _standard_input(realtime))
        if path.is_fifo():
            return Source(name, realtime, _piped(partial(path.open, "rb", 0), name, realtime))
    container, endless = open_media(location, microphone)
    if container.format.name in STREAMABLE and not (realtime or _is_feed(location)):
        with container:
            return Source(name, False, _file_bytes(path.absolute()), _seconds(container))
    live = realtime or endless
    chunks = _rewrapped(container, name, live, not endless and live)
    return Source(name, live, chunks, _seconds(container))


def name_of(location: str) -> str:
    if "://" in location:  # Only the host: the rest of a URL may hold a password or a token.
        name = urlsplit(location).hostname or "url"
    else:
        name = "stdin" if location == "-" else Path(location).name
    return os.fsencode(name).decode(errors="replace")[:MAX_NAME_LENGTH]


def open_media(location: str, microphone: str = "") -> tuple[Opened, bool]:
    """Also says whether it is live, and so has no end."""
    if not _is_feed(location):
        if microphone:
            raise EarsightError("a microphone goes with a capture device or a camera's URL")
        return _open(str(Path(location).absolute()), location), False
    name = name_of(location) if "://" in location else location
    try:
        feed = Feed(location, microphone, TIMEOUT_SECONDS, {})
    except FeedError as error:
        raise EarsightError(f"cannot open {name}: {error}") from None
    return _usable(feed, name), feed.endless


def _is_feed(location: str) -> bool:
    return "://" in location or is_device(location)


def _seconds(container: Opened) -> float | None:
    return container.duration / av.time_base if container.duration else None


def _open(source: Any, name: str, **options: str) -> Opened:
    try:
        container = av.open(source, "r", container_options=options)
    except (av.InvalidDataError, EOFError):
        raise EarsightError(f"{name} is not video or audio, or is cut short") from None
    except av.FFmpegError as error:
        raise EarsightError(f"cannot open {name}: {error.strerror}") from None
    return _usable(container, name)


def _usable(container: Opened, name: str) -> Opened:
    if container.format.name == "tty" or not usable_streams(container):
        container.close()
        raise EarsightError(f"{name} has no video or audio that can be decoded")
    return container


def _rewrapped(
    container: Opened, name: str, live: bool, paced: bool
) -> Generator[bytes, None, None]:
    with container, closing(remux(container, live, paced)) as chunks:
        try:
            yield from chunks if live else _gathered(chunks)
        except (av.FFmpegError, FeedError) as error:
            raise EarsightError(f"cannot read the rest of {name}: {FeedError(error)}") from None


def _gathered(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """Fewer, larger messages."""
    gathered = bytearray()
    try:
        for chunk in chunks:
            gathered += chunk
            if len(gathered) >= CHUNK_BYTES:
                yield bytes(gathered)
                gathered.clear()
    except (av.FFmpegError, FeedError):
        yield bytes(gathered)
        raise
    yield bytes(gathered)


def _file_bytes(path: Path) -> Generator[bytes, None, None]:
    with path.open("rb") as file:
        yield from iter(partial(file.read, CHUNK_BYTES), b"")


def _standard_input(realtime: bool) -> Generator[bytes, None, None]:
    # Unbuffered: Python aborts at exit if a thread is still waiting inside a buffered read.
    return _piped(partial(open, sys.stdin.fileno(), "rb", 0, closefd=False), "stdin", realtime)


def _piped(opener: Any, name: str, realtime: bool) -> Generator[bytes, None, None]:
    with opener() as pipe:
        head = b""
        while len(head) < MP4_HEAD_BYTES and (piece := pipe.read(MP4_HEAD_BYTES)):
            head += piece
        if not head:
            raise EarsightError(f"{name} is empty")
        if head[4:8] == b"ftyp" and b"mvex" not in head:
            # An MP4 that is not fragmented can be read only from something that seeks.
            with tempfile.TemporaryFile() as spool:
                spool.write(head)
                shutil.copyfileobj(pipe, spool)
                spool.seek(0)
                yield from _rewrapped(_open(spool, name), name, realtime, realtime)
        elif realtime:
            opened = _open(_Rejoined(head, pipe), name, fpsprobesize="0")
            yield from _rewrapped(opened, name, True, True)
        else:
            yield head
            yield from iter(partial(pipe.read, CHUNK_BYTES), b"")


class _Rejoined:
    """A pipe, with the bytes that were already read from it put back."""

    def __init__(self, head: bytes, pipe: Any) -> None:
        self._head, self._pipe = head, pipe

    def read(self, size: int) -> bytes:
        piece, self._head = self._head[:size], self._head[size:]
        return piece or self._pipe.read(size)
