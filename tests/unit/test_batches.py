"""Batches of a fixed size, and batches that run out of memory: on the CPU, and on any GPU."""

from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from earsight_server.errors import BadSetup, OutOfMemory
from earsight_server.metrics import Metrics
from earsight_server.runtime.device import CUDA_BUCKETS, Device
from earsight_server.runtime.runner import Runner
from earsight_server.runtime.scheduler import Priority
from tests.support.devices import greedy_graph, on_each_device, with_buckets


@given(st.integers(1, 20))
def test_a_batch_is_padded_to_the_smallest_bucket_that_holds_it(count):
    rows = Device(buckets=CUDA_BUCKETS).padded(count)
    assert rows[:count] == list(range(count))
    assert len(rows) == min([size for size in CUDA_BUCKETS if size >= count], default=count)
    assert max(rows) == count - 1


@pytest.fixture
def greedy(tmp_path, name):
    return greedy_graph(tmp_path, with_buckets(name, 1, 4))


@on_each_device
def test_a_batch_that_runs_out_of_memory_is_run_in_parts(greedy):
    runner, item = Runner("test", greedy.batch, 4, Metrics()), {"sizes": 20_000}
    with runner._changed:  # So that they gather into one batch.
        futures = [runner.submit(item, Priority.LIVE) for _ in range(4)]
    assert [future.result()["total"] for future in futures] == [20_000] * 4
    with pytest.raises(OutOfMemory):
        runner.caller(Priority.LIVE)({"sizes": 10**17})
    assert runner.caller(Priority.LIVE)(item)["total"] == 20_000
    runner.close()


@on_each_device
def test_warming_up_gives_up_what_does_not_fit(greedy):
    with closing(Runner("test", greedy.batch, 4, Metrics())) as runner:
        runner.warm_up({"sizes": 20_000}, (1, 4))
        assert runner._max_batch < 4
        with pytest.raises(BadSetup, match="raise `gpu_memory`"):
            runner.warm_up({"sizes": 10**17}, (1, 4))
