"""Lets a second replica take up a live stream of container bytes in the middle. Plain policy."""

MAX_HEADER_BYTES = 2**20
MATROSKA, CLUSTER, MPEG_TS = b"\x1aE\xdf\xa3", b"\x1fC\xb6u", b"G"


class Rejoiner:
    """MPEG-TS can be joined anywhere. Matroska needs its header, and then a cluster's start."""

    def __init__(self) -> None:
        self._head, self._skipping, self._tail = b"", False, b""

    @property
    def possible(self) -> bool:
        return not self._head or self._head.startswith(MPEG_TS) or bool(self._header())

    def restart(self) -> None:
        self._skipping, self._tail = bool(self._header()), b""

    def passed(self, data: bytes) -> bytes:
        """What the present replica is to be sent of these bytes."""
        if not self._skipping:
            if len(self._head) < MAX_HEADER_BYTES and (not self._head or not self.possible):
                self._head += data[:MAX_HEADER_BYTES]
            return data
        data = self._tail + data
        if (at := data.find(CLUSTER)) < 0:
            self._tail = data[1 - len(CLUSTER) :]
            return b""
        self._skipping = False
        return self._header() + data[at:]

    def _header(self) -> bytes:
        header, found, _ = self._head.partition(CLUSTER)
        return header if found and header.startswith(MATROSKA) else b""
