"""The thread on which one track of a stream works."""

import threading
from concurrent.futures import Future, wait
from functools import partial

import pytest
from hypothesis import given
from hypothesis import strategies as st

from earsight_server.pipeline.worker import Worker
from tests.support.gate import Gate

PATIENCE = 30  # Seconds. Only a failing test waits for so long.


def aside(task):
    """On a thread that may hang without taking the tests with it."""
    future = Future()

    def run():
        try:
            future.set_result(task())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


def test_a_files_worker_runs_each_task_at_once_on_the_callers_thread():
    threads = []
    Worker(live=False, depth=1).add(lambda: threads.append(threading.current_thread()))
    assert threads == [threading.current_thread()]


def test_a_live_worker_drops_its_oldest_tasks():
    done, dropped = [], []
    worker = Worker(live=True, depth=2, on_drop=lambda: dropped.append(1))
    with Gate() as gate:
        worker.add(gate.wait)
        gate.reached.wait()
        for number in range(5):
            worker.add(partial(done.append, number))
    worker.drain()
    assert (done, len(dropped)) == ([3, 4], 3)


def test_a_full_lossless_worker_makes_its_caller_wait():
    done, worker = [], Worker(live=True, depth=2)
    with Gate() as gate:
        worker.add(gate.wait)
        gate.reached.wait()
        worker.add(partial(done.append, 0))
        worker.add(partial(done.append, 1))
        adding = aside(lambda: worker.add(partial(done.append, 2)))
        assert not wait([adding], 0.1).done
    adding.result(PATIENCE)
    worker.drain()
    assert done == [0, 1, 2]


@given(depth=st.integers(1, 5), count=st.integers(0, 100))
def test_a_lossless_worker_runs_every_task_once_and_in_order(depth, count):
    done, worker = [], Worker(live=True, depth=depth)

    def feed():
        for number in range(count):
            worker.add(partial(done.append, number))
        worker.drain()

    aside(feed).result(PATIENCE)
    assert done == list(range(count))


@pytest.mark.parametrize("on_drop", [None, lambda: None], ids=["lossless", "dropping"])
def test_a_live_worker_passes_its_failure_on(on_drop):
    worker = Worker(live=True, depth=2, on_drop=on_drop)
    worker.add(lambda: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        aside(worker.drain).result(PATIENCE)


def test_a_failure_wakes_a_caller_who_waits_for_room_and_nothing_runs_after_it():
    done, worker = [], Worker(live=True, depth=1)
    with Gate() as gate:
        worker.add(lambda: (gate.wait(), 1 / 0))
        gate.reached.wait()
        worker.add(partial(done.append, "queued"))
        adding = aside(lambda: worker.add(partial(done.append, "waiting")))
        assert not wait([adding], 0.1).done
    with pytest.raises(ZeroDivisionError):
        adding.result(PATIENCE)
    aside(worker.abandon).result(PATIENCE)
    assert done == []
