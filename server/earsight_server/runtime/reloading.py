"""Loads the bundle, and takes up a newly exported one while streams go on with the old."""

import asyncio
import logging
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Lock

from .bundle import MANIFEST
from .engine import Engine

log = logging.getLogger(__name__)
POLL_SECONDS = 2.0
MAX_LOADED = 3  # A further bundle waits until the streams of an old one have ended.


class Reloader:
    def __init__(self, folder: Path, load: Callable[[Engine | None], Engine]) -> None:
        """`load` opens the bundle in the folder, and is given the engine that it replaces."""
        self._folder, self._load, self._seen = folder, load, _stamp(folder / MANIFEST)
        self._refused: object = (
            None  # The state of a refused bundle's files, which may be arriving.
        )
        self.current = load(None)
        self._users: Counter[Engine] = Counter([self.current])
        self._lock = Lock()

    @contextmanager
    def lease(self) -> Iterator[Engine]:
        with self._lock:
            self._users[engine := self.current] += 1
        try:
            yield engine
        finally:
            self._release(engine)

    async def follow(self) -> None:
        """Until it is cancelled."""
        while True:
            await asyncio.sleep(POLL_SECONDS)
            if not all(self._users.values()):
                await asyncio.to_thread(self._retire)
            stamp = _stamp(self._folder / MANIFEST)
            changed = stamp != self._seen or (self._refused and self._refused != self._files())
            if stamp and changed and len(self._users) < MAX_LOADED:
                self._seen = stamp
                await asyncio.to_thread(self._reload)

    def close(self) -> None:
        for engine in list(self._users):
            engine.close()

    def _retire(self) -> None:
        with self._lock:
            unused = [engine for engine, users in self._users.items() if not users]
            self._users = +self._users
        for engine in unused:
            engine.close()

    def _reload(self) -> None:
        old, self._refused = self.current, self._files()
        try:
            new = self._load(old)
        except Exception as error:  # A damaged graph can fail in any way.
            log.error("The new bundle is refused, and the old one goes on serving: %s", error)
            old.metrics.reloads.labels("refused").inc()
            return
        self._refused = None
        with self._lock:
            self.current, self._users[new] = new, 1
        self._release(old)
        log.info("The new bundle is serving")
        old.metrics.reloads.labels("served").inc()

    def _release(self, engine: Engine) -> None:
        with self._lock:
            self._users[engine] -= 1

    def _files(self) -> object:
        return self._seen, {path: _stamp(path) for path in self._folder.glob("*/*")}


def _stamp(path: Path) -> object:
    with suppress(OSError):
        status = path.stat()
        return status.st_ino, status.st_ctime_ns, status.st_mtime_ns, status.st_size
    return None
