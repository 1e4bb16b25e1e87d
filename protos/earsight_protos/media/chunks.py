"""The files through which FFmpeg reads and writes a stream, a chunk at a time."""

from collections.abc import Iterable, Iterator


class ChunkReader:
    """A file that cannot seek. It gives what has come, and does not wait to fill a read."""

    def __init__(self, chunks: Iterable[bytes]) -> None:
        self._chunks, self._unread = filter(None, chunks), memoryview(b"")

    def read(self, size: int, /) -> bytes:
        unread = self._unread or memoryview(next(self._chunks, b""))
        self._unread = unread[size:]
        return bytes(unread[:size])


class ChunkWriter:
    """A file that cannot seek, and keeps what is written only until it is taken."""

    def __init__(self) -> None:
        self._chunks: list[bytes] = []

    def write(self, data: bytes) -> int:
        self._chunks.append(bytes(data))
        return len(data)

    def take(self) -> bytes:
        chunks, self._chunks = self._chunks, []
        return b"".join(chunks)


def head_of(chunks: Iterator[bytes], size: int) -> bytes:
    """Takes chunks until they make at least `size` bytes, or end."""
    head = bytearray()
    while len(head) < size and (chunk := next(chunks, None)) is not None:
        head += chunk
    return bytes(head)
