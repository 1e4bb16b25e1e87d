"""A model that all streams share, with its own thread and queue."""

import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from typing import Generic, TypeVar

from .metrics import Metrics

In = TypeVar("In")
Out = TypeVar("Out")


class Stage(Generic[In, Out]):
    """Live work goes first, batched with whatever other live work is waiting. A file's work runs
    alone, since a batch's size can change the last bits of a result. The queues are bounded by
    their users: a stream has at most a few items in a stage."""

    def __init__(
        self, name: str, compute: Callable[[list[In]], list[Out]], max_batch: int, metrics: Metrics
    ) -> None:
        self._name, self._compute, self._max_batch = name, compute, max_batch
        self._metrics = metrics
        self._queues: dict[bool, deque[tuple[In, Future[Out], float]]] = {
            True: deque(),
            False: deque(),
        }
        self._changed = threading.Condition()
        self._closed = False
        self._thread = threading.Thread(target=self._work, name=f"stage-{name}", daemon=True)
        self._thread.start()

    def submit(self, item: In, live: bool) -> Future[Out]:
        """Cancel the future to withdraw work that has not begun."""
        future: Future[Out] = Future()
        with self._changed:
            if self._closed:
                future.cancel()
            else:
                waiting = deque(job for job in self._queues[live] if not job[1].cancelled())
                waiting.append((item, future, time.monotonic()))
                self._queues[live] = waiting
                self._changed.notify()
        return future

    def caller(self, live: bool) -> Callable[[In], Out]:
        return lambda item: self.submit(item, live).result()

    def close(self) -> None:
        with self._changed:
            self._closed = True
            for queue in self._queues.values():
                while queue:
                    queue.pop()[1].cancel()
            self._changed.notify()
        self._thread.join()

    def _work(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._closed or any(self._queues.values()))
                if self._closed:
                    return
                live = bool(self._queues[True])
                queue = self._queues[live]
                size = min(len(queue), self._max_batch if live else 1)
                taken = [queue.popleft() for _ in range(size)]
            if jobs := [job for job in taken if job[1].set_running_or_notify_cancel()]:
                self._run(jobs)

    def _run(self, jobs: list[tuple[In, Future[Out], float]]) -> None:
        items, futures, times = zip(*jobs, strict=True)
        for queued in times:
            self._metrics.queue.labels(self._name).observe(time.monotonic() - queued)
        self._metrics.items.labels(self._name).inc(len(jobs))
        try:
            with self._metrics.compute.labels(self._name).time():
                results = self._compute(list(items))
        except Exception as error:
            for future in futures:
                future.set_exception(error)
        else:
            for future, result in zip(futures, results, strict=True):
                future.set_result(result)
