"""Bounds the memory that files take, by having those with large pictures wait their turn."""

import threading
from collections.abc import Callable

# A file holds a few dozen of its frames. This is room for two in 4K and one in 1080p.
MAX_PIXELS = 20_000_000
LEAST, MOST = 1_000_000, 17_000_000  # What any one file counts for.
POLL_SECONDS = 0.25


class FileMemory:
    def __init__(self) -> None:
        self._held: dict[object, int] = {}
        self._waiting: dict[object, int] = {}
        self._changed = threading.Condition()

    def reserve(self, file: object, pixels: int, check: Callable[[], None]) -> None:
        """Blocks until there is room. `check` raises if the file is no longer wanted."""
        pixels = min(max(pixels, LEAST), MOST)
        with self._changed:
            if self._held.get(file, 0) >= pixels:
                return
            self.release(file)
            self._waiting[file] = pixels
            try:
                while self._first_that_fits() is not file:
                    check()
                    self._changed.wait(POLL_SECONDS)
                self._held[file] = pixels
            finally:
                del self._waiting[file]
                self._changed.notify_all()

    def release(self, file: object) -> None:
        with self._changed:
            self._held.pop(file, None)
            self._changed.notify_all()

    def _first_that_fits(self) -> object:
        room = MAX_PIXELS - sum(self._held.values())
        return next((file for file, pixels in self._waiting.items() if pixels <= room), None)
