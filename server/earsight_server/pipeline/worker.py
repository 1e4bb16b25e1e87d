"""Runs one stream's tasks in order: at once for a file, on a thread for a live source."""

import threading
from collections import deque
from collections.abc import Callable

Task = Callable[[], None]


class Worker:
    """Past `depth` waiting tasks, a live one drops the oldest and calls `on_drop`. Without that it
    loses none, and its caller waits."""

    def __init__(self, live: bool, depth: int, on_drop: Task | None = None) -> None:
        self._live, self._on_drop = live, on_drop
        self._tasks: deque[Task] = deque(maxlen=depth)
        self._changed = threading.Condition()
        self._closed = False
        self._error: BaseException | None = None
        self._thread: threading.Thread | None = None  # Many tracks never have a task.

    def add(self, task: Task) -> None:
        if not self._live:
            return task()
        with self._changed:
            if not self._on_drop:
                self._changed.wait_for(lambda: self._error or not self._is_full)
            elif self._is_full:
                self._on_drop()
            self.check()
            self._tasks.append(task)
            self._changed.notify_all()
            if not self._thread:
                self._thread = threading.Thread(target=self._work, name="worker", daemon=True)
                self._thread.start()

    def drain(self) -> None:
        """Waits for every task, and ends the worker."""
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

    @property
    def _is_full(self) -> bool:
        return len(self._tasks) == self._tasks.maxlen

    def _close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()
        if self._thread:
            self._thread.join()

    def _work(self) -> None:
        while not self._error:
            with self._changed:
                self._changed.wait_for(lambda: self._tasks or self._closed)
                if not self._tasks:
                    return
                task = self._tasks.popleft()
                self._changed.notify_all()
            try:
                task()
            except BaseException as error:  # Raised again in the stream's own thread.
                with self._changed:
                    self._error = error
                    self._changed.notify_all()
