import asyncio
import threading
from contextlib import closing
from functools import partial

import numpy as np
import pytest

import media
from earsight import AudioFormat, SoundOptions
from earsight.media import config_request, media_requests
from earsight_server.call import Call
from earsight_server.file_memory import FileMemory
from earsight_server.pipeline.bundle import Bundle
from earsight_server.pipeline.device import Device
from earsight_server.pipeline.engine import Engine
from earsight_server.pipeline.lane import Lane
from earsight_server.pipeline.metrics import Metrics
from earsight_server.pipeline.scheduler import Asker
from earsight_server.pipeline.stage import Stage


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

    stage = Stage("test", compute, 8, Metrics())
    stage.submit("first", live=False)
    gate.reached.wait()
    futures = [stage.submit(item, live=item in "xyz") for item in "abxyz"]
    futures.pop().cancel()
    gate.open.set()
    assert [future.result() for future in futures] == list("ABXY")
    assert batches == [["first"], ["x", "y"], ["a"], ["b"]]
    stage.close()


def test_a_stage_outlives_a_failure():
    stage = Stage("test", lambda items: [1 / item for item in items], 1, Metrics())
    with pytest.raises(ZeroDivisionError):
        stage.caller(live=True)(0)
    assert stage.caller(live=True)(2) == 0.5
    stage.close()


def test_a_stage_warms_up_on_the_thread_that_serves():
    threads = []
    with closing(
        Stage("test", lambda _: [threads.append(threading.get_ident())], 1, Metrics())
    ) as stage:
        stage.warm_up("blank", [1])
        stage.caller(live=True)("real")
    assert threads[0] == threads[1] != threading.get_ident()


def test_a_live_lane_drops_its_oldest_tasks():
    gate, done, dropped = Gate(), [], []
    lane = Lane(live=True, depth=2, on_drop=lambda: dropped.append(1))
    lane.add(gate.wait)
    gate.reached.wait()
    for number in range(5):
        lane.add(partial(done.append, number))
    gate.open.set()
    lane.drain()
    assert (done, len(dropped)) == ([3, 4], 3)


def test_a_live_lane_passes_its_failure_on():
    lane = Lane(live=True, depth=2, on_drop=lambda: None)
    lane.add(lambda: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        lane.drain()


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

    with closing(Engine(Bundle.open(models), Device())) as engine:
        responses = asyncio.run(read_late(engine))
    assert [each.sound.label for each in responses[:2]] == ["Alarm", "Alarm"]
    assert responses[2].scores.start > 20
