"""A model that all streams share, with its own thread and queue."""

import logging
import threading
import time
import timeit
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from itertools import islice
from statistics import median
from typing import Generic, TypeVar

from .errors import BadSetup, OutOfMemory
from .metrics import Metrics

log = logging.getLogger(__name__)
FRUGAL_SECONDS = 60.0  # How long batches stay smaller after one has run out of memory.

MAX_FILE_WAIT = 3.0  # However much live work there is, one file's item runs this often.
RECENT_BATCHES = 15

Charge = Callable[[float], object]
In = TypeVar("In")
Out = TypeVar("Out")


class Stage(Generic[In, Out]):
    """Live work goes first, batched with whatever other live work is waiting. A file's work runs
    alone, since a batch's size can change the last bits of a result. The queues are bounded by
    their users: a stream has at most a few items in a stage.

    A job that someone has asked for goes ahead of both, but never twice in a row while they
    wait.

    A batch that runs out of memory is run in halves. Only an item that fails alone gets the error.
    """

    def __init__(
        self, name: str, compute: Callable[[list[In]], list[Out]], max_batch: int, metrics: Metrics
    ) -> None:
        self._name, self._compute, self._max_batch = name, compute, max_batch
        self._metrics = metrics
        self.cost = 0.0  # The seconds that an item takes when nothing else runs, if measured.
        self._recent: list[float] = []
        self._file_ran = 0.0
        self._frugal_batch, self._frugal_until = max_batch, 0.0
        self._queues: dict[bool, dict[Future[Out], tuple[In, float]]] = {True: {}, False: {}}
        self._jobs: deque[tuple[Future[Out], Callable[[], Out]]] = deque()
        self._changed = threading.Condition()
        self._closed = False
        self._thread = threading.Thread(target=self._work, name=f"stage-{name}", daemon=True)
        self._thread.start()

    def warm_up(self, item: In, sizes: Sequence[int]) -> None:
        """Runs each size once, before any work is submitted, and gives up those that do not fit."""
        for size in sorted(sizes, reverse=True):  # The smaller ones reuse the largest's memory.
            try:
                if size <= self._max_batch:
                    self._compute([item] * size)
            except OutOfMemory as error:
                if size == 1:
                    cause = f"the {self._name} model does not fit in the GPU's memory"
                    raise BadSetup(f"{cause}: free some, or raise `gpu_memory`") from error
                self._max_batch = size // 2

    def submit(self, item: In, live: bool) -> Future[Out]:
        """Cancel the future to withdraw work that has not begun."""
        future: Future[Out] = Future()
        with self._changed:
            if self._closed:
                future.cancel()
            else:
                self._queues[live][future] = item, time.monotonic()
                future.add_done_callback(self._forget)
                self._changed.notify()
        return future

    def ahead(self, job: Callable[[], Out]) -> Future[Out]:
        future: Future[Out] = Future()
        with self._changed:
            if self._closed:
                future.cancel()
            else:
                self._jobs.append((future, job))
                self._changed.notify()
        return future

    def caller(self, live: bool, charge: Charge = float) -> Callable[[In], Out]:
        def call(item: In) -> Out:
            charge(self.cost)
            return self.submit(item, live).result()

        return call

    def measure(self, item: In, count: int) -> None:
        """Sets `cost` from the better of two batches of this size, before any work is submitted."""
        batch = [item] * min(count, self._max_batch)
        self.cost = min(timeit.repeat(lambda: self._compute(batch), number=1, repeat=2)) / len(
            batch
        )

    def close(self) -> None:
        with self._changed:
            self._closed = True
            for future in [*self._queues[True], *self._queues[False], *dict(self._jobs)]:
                future.cancel()
            self._changed.notify()
        self._thread.join()

    def _forget(self, future: Future[Out]) -> None:
        if future.cancelled():
            with self._changed:
                for queue in self._queues.values():
                    queue.pop(future, None)

    def _work(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(
                    lambda: self._closed or self._jobs or any(self._queues.values())
                )
                if self._closed:
                    return
                job = self._jobs.popleft() if self._jobs else None
            if job:
                self._run_job(*job)
            self._run_batch()

    def _run_job(self, future: Future[Out], job: Callable[[], Out]) -> None:
        try:
            with self._metrics.compute.labels("answer").time():
                future.set_result(job())
        except Exception as error:
            future.set_exception(error)

    def _run_batch(self) -> None:
        with self._changed:
            now, files = time.monotonic(), self._queues[False]
            oldest = next(iter(files.values()))[1] if files else now
            live = bool(self._queues[True]) and now - max(oldest, self._file_ran) < MAX_FILE_WAIT
            self._file_ran = self._file_ran if live else now
            queue = self._queues[live]
            frugal = now < self._frugal_until
            limit = self._frugal_batch if frugal else self._max_batch
            first = list(islice(queue, limit if live else 1))
            taken = [(future, *queue.pop(future)) for future in first]
        if jobs := [job for job in taken if job[0].set_running_or_notify_cancel()]:
            self._run(jobs)

    def _run(self, jobs: list[tuple[Future[Out], In, float]]) -> None:
        futures, items, times = zip(*jobs, strict=True)
        waits = self._metrics.queue.labels(self._name)
        for queued in times:
            waits.observe(time.monotonic() - queued)
        self._metrics.items.labels(self._name).inc(len(jobs))
        began = time.monotonic()
        self._answer(items, futures)
        # The machine may have been busy when the cost was measured.
        self._recent.append((time.monotonic() - began) / len(jobs))
        if len(self._recent) == RECENT_BATCHES:
            self.cost, self._recent = min(self.cost, median(self._recent)), []

    def _answer(self, items: Sequence[In], futures: Sequence[Future[Out]]) -> None:
        try:
            with self._metrics.compute.labels(self._name).time():
                results = self._compute(list(items))
        except Exception as error:
            if isinstance(error, OutOfMemory) and (half := len(items) // 2):
                log.warning("The %s stage ran out of memory on %d items", self._name, len(items))
                self._frugal_batch, self._frugal_until = half, time.monotonic() + FRUGAL_SECONDS
            else:
                for future in futures:
                    future.set_exception(error)
                return
        else:
            for future, result in zip(futures, results, strict=True):
                future.set_result(result)
            return
        # Outside the handler, whose traceback holds the failed run's memory.
        self._answer(items[:half], futures[:half])
        self._answer(items[half:], futures[half:])
