"""The thread that writes the database. Nothing else ever waits for the disk."""

import logging
import sqlite3
import threading
import time
from collections import deque
from collections.abc import Callable, Collection, Iterator
from contextlib import closing
from typing import NamedTuple

from earsight_server.config.store import StoreSettings
from earsight_server.events.cursors import new_epoch, parse_cursor
from earsight_server.metrics import Metrics

from . import database, expiry, writing
from .vectors import sketch_block

log = logging.getLogger(__name__)
MAX_WAITING = 20_000  # So many writes outlast a fault.
WRITES_AT_ONCE = 200
RETRY_SECONDS = TICK_SECONDS = 2.0
EXPIRY_SECONDS = 3600.0  # Between two removals, or less where less than a day is kept.
WAIT_SECONDS = 5.0  # For the database to open or to close.


class Write(NamedTuple):
    """Something to store, and what to call from the recorder's thread once it is stored."""

    run: Callable[[sqlite3.Connection], object]
    done: Callable[[], object]


def milliseconds() -> int:
    return time.time_ns() // 1_000_000


class Recorder:
    """`on_fault` is called from its thread, with why nothing is stored, or "" once it is again."""

    def __init__(
        self,
        settings: StoreSettings,
        cameras: Collection[str],
        metrics: Metrics,
        on_fault: Callable[[str], object],
    ) -> None:
        self.fault, self.epoch = "", new_epoch()
        self.earlier: dict[str, writing.Earlier] = {}
        self.is_own = False  # Whether the file has been opened here, and so may be read.
        self._settings, self._cameras = settings, cameras
        self._metrics, self._on_fault = metrics, on_fault
        self._file = settings.folder / database.FILE
        self._waiting: deque[Write] = deque()
        self._woken, self._tried, self._stopped = (threading.Event() for _ in range(3))
        self._damage: tuple[Exception, object] | None = None  # And the identity of that file.
        self._thread = threading.Thread(target=self._run, name="store", daemon=True)

    def start(self) -> None:
        """Returns once `earlier` and `epoch` are settled."""
        self._thread.start()
        self._tried.wait(WAIT_SECONDS)
        self._tried.set()

    def stop(self) -> None:
        self._stopped.set()
        self._woken.set()
        self._thread.join(WAIT_SECONDS)

    def write(self, write: Write) -> None:
        if len(self._waiting) < MAX_WAITING:
            self._waiting.append(write)
            self._woken.set()
        else:
            self._metrics.drops.labels("unstored_event").inc()

    def found_damage(self, error: Exception) -> None:
        """The file is then left as it is, until it is moved away."""
        self._damage = error, self._identity()
        self._woken.set()

    def _run(self) -> None:
        while True:
            try:
                self._require_whole()
                folder = self._settings.folder
                with (
                    closing(database.lock(folder)),
                    closing(database.open_for_writing(folder)) as db,
                ):
                    self._record(db)
                return
            except Exception as error:
                if database.is_damage(error):
                    self.found_damage(error)
                    self._report(f"{error}. The file is kept: move it away to begin a new one")
                else:
                    self._report(str(error) or type(error).__name__)
            self._tried.set()
            if self._stopped.wait(RETRY_SECONDS):
                return

    def _record(self, db: sqlite3.Connection) -> None:
        if not self.is_own:
            self._take_over(db)
        chores, due, identity = self._chores(db), 0.0, self._identity()
        while True:
            self._woken.clear()
            self._require_whole()
            is_last = self._stopped.is_set()
            self._flush(db)
            if is_last or time.monotonic() > due:
                if self._identity() != identity:
                    raise OSError("the file has been moved or deleted")
                with db:
                    writing.mark_alive(db, self._cameras, milliseconds())
                self._metrics.store_bytes.set(expiry.used_bytes(db))
                self._report("")
                due = time.monotonic() + TICK_SECONDS
            if is_last:
                return
            with db:
                is_idle = next(chores)
            if is_idle:
                self._woken.wait(TICK_SECONDS)

    def _take_over(self, db: sqlite3.Connection) -> None:
        with db:
            if not self._tried.is_set():  # The clock may have been set back.
                epochs = [parse_cursor(each.seq)[0] + 2 for each in writing.earlier(db).values()]
                self.epoch = max([self.epoch, *epochs])
            writing.close_last_run(db, self._cameras, self.epoch - 1)
            earlier = writing.earlier(db)
        self.earlier, self.is_own = earlier, True
        self._tried.set()

    def _flush(self, db: sqlite3.Connection) -> None:
        while count := min(len(self._waiting), WRITES_AT_ONCE):
            with db:
                for number in range(count):
                    self._waiting[number].run(db)
            for _ in range(count):
                self._waiting.popleft().done()

    def _chores(self, db: sqlite3.Connection) -> Iterator[bool | None]:
        """Yields after each step, and says so if there is no more to do."""
        days, most_bytes = self._settings.days, self._settings.gigabytes * 1e9
        due = 0.0
        while True:
            if time.monotonic() > due or expiry.used_bytes(db) > most_bytes:
                due = time.monotonic() + min(days, 1) * EXPIRY_SECONDS
                yield from expiry.expire(
                    db, expiry.expired_before(milliseconds(), days), most_bytes
                )
            while sketch_block(db):
                yield None
            rested = time.monotonic() + TICK_SECONDS
            while time.monotonic() < rested:
                yield True

    def _require_whole(self) -> None:
        if self._damage and self._damage[1] == self._identity():
            raise self._damage[0].with_traceback(None)
        self._damage = None

    def _identity(self) -> object:
        try:
            return self._file.stat().st_ino
        except OSError:
            return None

    def _report(self, fault: str) -> None:
        self._metrics.store_up.set(not fault)
        if fault != self.fault:
            if fault:
                log.error("Events cannot be stored in %s: %s", self._file, fault)
            else:
                log.info("Events are being stored again")
            self.fault = fault
            self._on_fault(fault)
