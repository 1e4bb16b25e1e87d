"""The thread on which a model runs for all streams."""

import threading
from contextlib import closing

import pytest

from earsight_server.metrics import Metrics
from earsight_server.runtime.runner import Runner
from earsight_server.runtime.scheduler import Priority
from tests.support.gate import Gate


def test_live_work_is_batched_and_goes_before_files():
    gate, batches = Gate(), []

    def compute(items):
        gate.wait()
        batches.append(items)
        return [item.upper() for item in items]

    runner = Runner("test", compute, 8, Metrics())
    runner.submit("first", Priority.BACKGROUND)
    gate.reached.wait()
    futures = [
        runner.submit(item, Priority.LIVE if item in "xyz" else Priority.BACKGROUND)
        for item in "abxyz"
    ]
    futures.pop().cancel()
    gate.open.set()
    assert [future.result() for future in futures] == list("ABXY")
    assert batches == [["first"], ["x", "y"], ["a"], ["b"]]
    runner.close()


def test_a_runner_outlives_a_failure():
    runner = Runner("test", lambda items: [1 / item for item in items], 1, Metrics())
    with pytest.raises(ZeroDivisionError):
        runner.caller(Priority.LIVE)(0)
    assert runner.caller(Priority.LIVE)(2) == 0.5
    runner.close()


def test_a_runner_warms_up_on_the_thread_that_serves():
    threads = []
    with closing(
        Runner("test", lambda _: [threads.append(threading.get_ident())], 1, Metrics())
    ) as runner:
        runner.warm_up("blank", [1])
        runner.caller(Priority.LIVE)("real")
    assert threads[0] == threads[1] != threading.get_ident()


def test_the_backlog_counts_the_live_items_ahead():
    gate = Gate()
    with closing(Runner("test", lambda items: [gate.wait()], 1, Metrics())) as runner:
        runner.cost = 0.5
        assert runner.backlog == 0.5
        for priority in (Priority.LIVE, Priority.LIVE, Priority.BACKGROUND):
            runner.submit("item", priority)
        gate.reached.wait()
        backlog = runner.backlog
        gate.open.set()
    assert backlog == 1.5
