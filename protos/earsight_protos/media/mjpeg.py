"""Finds the pictures in a stream of JPEGs by their own markers.

Cameras get the multipart boundaries, types and lengths around them wrong in many ways, so none of
those is read."""

import re
from collections.abc import Iterable, Iterator
from itertools import tee

from .chunks import head_of

START, END = b"\xff\xd8\xff", b"\xff\xd9"
MAX_PICTURE_BYTES = 64 * 2**20
_MARKER = re.compile(rb"\xff[\xc0-\xcf\xd8-\xfe]")  # All but those that occur inside a scan.


def split_jpegs(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Each picture is given as soon as its last byte has come."""
    buffer, at = bytearray(), 0  # `at` is 0 until the buffer begins with a picture.
    for chunk in chunks:
        buffer += chunk
        while True:
            if not at:
                if (start := buffer.find(START)) < 0:
                    del buffer[: 1 - len(START)]
                    break
                del buffer[:start]
                at = 2
            if not (marker := _MARKER.search(buffer, at)):
                at = max(at, len(buffer) - 1)
                break
            if marker[0] in (END, START[:2]):  # Some cameras leave the end unmarked.
                yield bytes(buffer[: marker.start()]) + END
                del buffer[: marker.start()]
                at = 0
            elif len(length := buffer[marker.end() : marker.end() + 2]) == 2:
                at = marker.end() + int.from_bytes(length)  # A segment may hold a thumbnail.
            else:
                break
        if len(buffer) > MAX_PICTURE_BYTES:
            raise ValueError(f"one of its pictures is over {MAX_PICTURE_BYTES >> 20} MB")


def is_motion_jpeg(chunks: Iterable[bytes]) -> bool:
    """Whether one JPEG follows another as a video's frames do. A photograph may be followed by a
    depth or gain map, but then it has a multi-picture index."""
    ahead, again = tee(chunks)
    first = next(split_jpegs(ahead), b"")
    near = len(first) + 16  # There may be padding, or a line's end.
    data = head_of(again, near)
    follows = data.startswith(START) and START in data[len(first) - len(END) : near]
    return follows and b"MPF\0" not in first


def multipart(pictures: Iterable[bytes]) -> Iterator[bytes]:
    """As FFmpeg's `mpjpeg` reads them. With a length, it need not wait for the next picture."""
    for picture in pictures:
        head = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n" % len(picture)
        yield head + picture + b"\r\n"
