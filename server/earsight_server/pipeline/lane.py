"""Runs one stream's tasks in order: at once for a file, on a thread for a live source."""

import threading
from collections import deque
from collections.abc import Callable

Task = Callable[[], None]


class Lane:
    """A live lane never blocks its caller: past `depth` waiting tasks, it drops the oldest."""

    def __init__(self, live: bool, depth: int, on_drop: Task) -> None:
        self._on_drop = on_drop
        self._tasks: deque[Task] = deque(maxlen=depth)
        self._changed = threading.Condition()
        self._closed = False
        self._error: BaseException | None = None
        self._thread = (
            threading.Thread(target=self._work, name="lane", daemon=True) if live else None
        )
        if self._thread:
            self._thread.start()

    def add(self, task: Task) -> None:
        if self._thread is None:
            return task()
        self.check()
        with self._changed:
            if len(self._tasks) == self._tasks.maxlen:
                self._on_drop()
            self._tasks.append(task)
            self._changed.notify()

    def drain(self) -> None:
        """Waits for every task, and ends the lane."""
        self._close()
        self.check()

    def check(self) -> None:
        """Raises the error of a task that has failed."""
        if self._error:
            raise self._error

    def abandon(self) -> None:
        with self._changed:
            self._tasks.clear()
        self._close()

    def _close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify()
        if self._thread:
            self._thread.join()

    def _work(self) -> None:
        while not self._error:
            with self._changed:
                self._changed.wait_for(lambda: self._tasks or self._closed)
                if not self._tasks:
                    return
                task = self._tasks.popleft()
            try:
                task()
            except BaseException as error:  # Raised again in the stream's own thread.
                self._error = error
