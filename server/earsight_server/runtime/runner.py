"""The thread on which a model runs for all streams."""

import logging
import threading
import time
import timeit
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import Future
from statistics import median
from typing import Any, Generic, TypeVar

from earsight_server.errors import BadSetup, OutOfMemory
from earsight_server.metrics import Metrics

from .scheduler import Asker, Priority, Scheduler

log = logging.getLogger(__name__)
FRUGAL_SECONDS = 60.0  # How long batches stay smaller after one has run out of memory.
RECENT_BATCHES = 15
PACE_WEIGHT = 0.3  # Of the latest batch.
ITSELF = Asker("warm-up")

Charge = Callable[[float], object]
In = TypeVar("In")
Out = TypeVar("Out")
Result = TypeVar("Result")


class Runner(Generic[In, Out]):
    """Runs what its scheduler chooses. The queues are bounded by their users: a stream has at most
    a few items waiting.

    A batch that runs out of memory is run in halves. Only an item that fails alone gets the error.
    """

    def __init__(
        self,
        name: str,
        compute: Callable[[list[In]], list[Out]],
        max_batch: int,
        metrics: Metrics,
        device: str = "cpu",
    ) -> None:
        self._name, self._compute, self._max_batch = name, compute, max_batch
        self._metrics, self._device = metrics, device
        self.cost = 0.0  # The seconds that an item takes when nothing else runs, if measured.
        self._recent: list[float] = []
        self._pace = 0.0  # The seconds that an item has lately taken, under load.
        self._running = 0
        self._frugal_batch, self._frugal_until = max_batch, 0.0
        self._scheduler: Scheduler[Future[Any]] = Scheduler()
        self._items: dict[Future[Out], tuple[In, float]] = {}
        self._answers: dict[Future[Any], Generator[None, None, Any]] = {}
        self._changed = threading.Condition()
        self._closed = False
        self._thread = threading.Thread(target=self._work, name=f"runner-{name}", daemon=True)
        self._thread.start()

    @property
    def backlog(self) -> float:
        """The seconds until a live item that is submitted now would be done."""
        with self._changed:
            busy = self._running or self._scheduler
            # An idle runner's pace may be long out of date, and nothing would ever renew it.
            pace = max(self._pace, self.cost) if busy else self.cost
            return self._scheduler.wait(pace) + (self._running + 1) * pace

    def warm_up(self, item: In, sizes: Sequence[int]) -> None:
        """Runs each size once, before any work is submitted, and gives up those that do not fit."""
        for size in sorted(sizes, reverse=True):  # The smaller ones reuse the largest's memory.
            try:
                if size <= self._max_batch:
                    self._timed([item] * size)
            except OutOfMemory as error:
                if size == 1:
                    cause = f"the {self._name} model does not fit in the GPU's memory"
                    raise BadSetup(f"{cause}: free some, or raise `gpu_memory`") from error
                self._max_batch = size // 2
            except Exception as error:  # ONNX Runtime's errors share no narrower base.
                cause = f"the {self._name} model does not run on {self._device}"
                raise BadSetup(f"{cause}: {error}") from error

    def submit(self, item: In, priority: Priority) -> Future[Out]:
        """Cancel the future to withdraw work that has not begun."""
        future: Future[Out] = Future()
        with self._changed:
            self._items[future] = item, (now := time.monotonic())
            self._scheduler.add_item(future, priority, now)
            return self._added(future)

    def submit_steps(self, steps: Generator[None, None, Result], asker: Asker) -> Future[Result]:
        """Other work may run wherever `steps` yields."""
        future: Future[Result] = Future()
        with self._changed:
            self._answers[future] = steps
            self._scheduler.add_answer(future, asker)
            return self._added(future)

    def caller(self, priority: Priority, charge: Charge | None = None) -> Callable[[In], Out]:
        def call(item: In) -> Out:
            if charge:
                charge(self.cost)
            return self.submit(item, priority).result()

        return call

    def map(
        self, items: Sequence[In], priority: Priority, charge: Charge | None = None
    ) -> list[Out]:
        """Submits them all before it waits for any, so that they can share a batch."""
        if charge and items:
            charge(self.cost * len(items))
        return [future.result() for future in [self.submit(item, priority) for item in items]]

    def measure(self, item: In, count: int) -> None:
        """Sets `cost` from the better of two batches of this size, before any work is submitted."""
        batch = [item] * min(count, self._max_batch)
        self.cost = min(self._timed(batch), self._timed(batch)) / len(batch)

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify()
        self._thread.join()
        with self._changed:
            for future in [*self._items, *self._answers]:
                future.cancel()

    def _timed(self, batch: list[In]) -> float:
        """On the runner's own thread, since CUDA's libraries keep their plans for each thread."""

        def steps() -> Generator[None, None, float]:
            yield
            return timeit.timeit(lambda: self._compute(batch), number=1)

        return self.submit_steps(steps(), ITSELF).result()

    def _added(self, future: Future[Result]) -> Future[Result]:
        future.add_done_callback(self._forget)
        if self._closed:
            future.cancel()
        self._changed.notify()
        return future

    def _forget(self, future: Future[Any]) -> None:
        with self._changed:
            self._scheduler.remove(future)
            self._items.pop(future, None)
            self._answers.pop(future, None)

    def _work(self) -> None:
        answering: dict[Future[Any], float] = {}  # The seconds that each answer has taken.
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._closed or self._scheduler)
                if self._closed:
                    return
                began = time.monotonic()
                limit = self._frugal_batch if began < self._frugal_until else self._max_batch
                turn = self._scheduler.take(began, limit)
                jobs = [] if turn.asker else [(each, *self._items[each]) for each in turn.work]
            if turn.asker:
                self._step(answer := turn.work[0])
                answering[answer] = answering.get(answer, 0) + time.monotonic() - began
                if answer.done() and (seconds := answering.pop(answer)) and turn.asker != ITSELF:
                    self._metrics.compute.labels("answer").observe(seconds)
            elif jobs := [job for job in jobs if job[0].set_running_or_notify_cancel()]:
                self._run(jobs)
            self._scheduler.charge(turn, time.monotonic() - began)

    def _step(self, future: Future[Any]) -> None:
        try:
            next(self._answers[future])
        except StopIteration as end:
            future.set_result(end.value)
        except Exception as error:
            future.set_exception(error)

    def _run(self, jobs: list[tuple[Future[Out], In, float]]) -> None:
        futures, items, times = zip(*jobs, strict=True)
        waits = self._metrics.queue.labels(self._name)
        for queued in times:
            waits.observe(time.monotonic() - queued)
        self._metrics.items.labels(self._name).inc(len(jobs))
        began, self._running = time.monotonic(), len(jobs)
        self._answer(items, futures)
        seconds, self._running = (time.monotonic() - began) / len(jobs), 0
        self._pace += PACE_WEIGHT * (seconds - self._pace)
        # The machine may have been busy when the cost was measured.
        self._recent.append(seconds)
        if len(self._recent) == RECENT_BATCHES:
            self.cost, self._recent = min(self.cost, median(self._recent)), []

    def _answer(self, items: Sequence[In], futures: Sequence[Future[Out]]) -> None:
        try:
            with self._metrics.compute.labels(self._name).time():
                results = self._compute(list(items))
        except Exception as error:
            if isinstance(error, OutOfMemory) and (half := len(items) // 2):
                log.warning("The %s model ran out of memory on %d items", self._name, len(items))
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
