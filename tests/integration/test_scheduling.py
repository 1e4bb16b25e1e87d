import asyncio
import threading
from contextlib import closing
from functools import partial

import numpy as np
import pytest

from earsight import AudioFormat, SoundOptions
from earsight.media import config_request, media_requests
from earsight_server.inference.registry import load_engine
from earsight_server.metrics import Metrics
from earsight_server.pipeline.worker import Worker
from earsight_server.runtime.bundle import Bundle
from earsight_server.runtime.device import Device
from earsight_server.runtime.runner import Runner
from earsight_server.runtime.scheduler import Asker, Priority
from earsight_server.serving.call import Call
from earsight_server.serving.file_memory import FileMemory
from tests.support import media


class Gate:
    """Holds a worker up, so that work gathers behind it."""

    def __init__(self):
        self.reached, self.open = threading.Event(), threading.Event()

    def wait(self):
        self.reached.set()
        self.open.wait()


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


def test_a_live_worker_drops_its_oldest_tasks():
    gate, done, dropped = Gate(), [], []
    worker = Worker(live=True, depth=2, on_drop=lambda: dropped.append(1))
    worker.add(gate.wait)
    gate.reached.wait()
    for number in range(5):
        worker.add(partial(done.append, number))
    gate.open.set()
    worker.drain()
    assert (done, len(dropped)) == ([3, 4], 3)


def test_a_live_worker_passes_its_failure_on():
    worker = Worker(live=True, depth=2, on_drop=lambda: None)
    worker.add(lambda: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        worker.drain()


def test_a_live_client_that_does_not_read_loses_dangers_last(models):
    sound = media.pcm_packets(np.concatenate([media.beeps(3), media.silence(90)]))
    audio, options = AudioFormat("pcm", media.RATE), SoundOptions(top_scores=1)
    config = config_request(True, audio=audio, sounds=options).config

    async def read_late(engine):
        sent = asyncio.Event()

        async def requests():
            for packet in sound:
                yield next(media_requests(packet))
            sent.set()

        with closing(Call(engine, None, config, requests(), Asker(), FileMemory())) as call:
            responses = call.responses()
            await anext(responses)
            await sent.wait()
            return [response async for response in responses]

    with closing(load_engine(Bundle.open(models), Device())) as engine:
        responses = asyncio.run(read_late(engine))
    assert [each.sound.label for each in responses[:2]] == ["Alarm", "Alarm"]
    assert responses[2].scores.start > 20
