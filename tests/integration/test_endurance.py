"""Many cameras, many connections, large messages and long quiet."""

import queue
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import grpc
import numpy as np
import psutil
import pytest

from earsight import AudioFormat, Client, Packet, Sound
from earsight_protos import earsight_pb2 as pb
from earsight_protos.earsight_pb2_grpc import EarsightServiceStub
from earsight_protos.media.feeds import Feed
from earsight_server.media.decode import MediaDecoder
from tests.support import media, oddities
from tests.support.cameras import MediaMtx, Publisher
from tests.support.running import Collected, Server, eventually, sounds


def holdings(process):
    return np.array([process.memory_info().rss / 1e6, process.num_threads(), process.num_fds()])


def assert_flat(process, before):
    eventually(
        lambda: (holdings(process) - before <= [25, 2, 2]).all(),
        10,
        lambda: (before, holdings(process)),
    )


def test_twenty_cameras_with_read_timeouts_are_all_decoded(models):
    ringing = np.concatenate([media.silence(3), media.beeps(2)])
    data = media.container("nut", media.flat(0, 5), ringing, camera=True)
    with ExitStack() as stack:
        mtx = stack.enter_context(MediaMtx())
        stack.enter_context(Publisher(mtx.url("door"), data))
        config = "".join(f'[cameras.c{n}]\nurl = "{mtx.url("door")}"\n' for n in range(20))
        server = stack.enter_context(Server(models, config=config))
        client = stack.enter_context(Client(server.address))
        for told in [Collected(client.subscribe(name)) for name in client.cameras()]:
            assert told.wait(Sound).label == "Alarm"
        assert (server.metric("camera_up"), server.metric("camera_reconnects_total")) == (20, 0)
        assert server.metric("drops_total", reason="stale_step") == 0


@pytest.mark.slow
def test_a_camera_that_is_opened_500_times_sees_each_closed_and_nothing_is_left():
    def visit(url):
        with Feed(url, "", 10, {}) as feed, closing(MediaDecoder(live=True).opened(feed)) as frames:
            return next(frames).time

    def visits(count):
        with ThreadPoolExecutor(25) as pool:
            assert set(pool.map(visit, [mtx.url("door")] * count)) == {0}

    frames = [oddities.frame("chelsea", 160, 120) for _ in range(50)]
    data = oddities.video(frames, np.arange(50) / 50, options={"tune": "zerolatency"}, gop_size=2)
    with MediaMtx() as mtx, Publisher(mtx.url("door"), data):
        visits(100)
        before = holdings(psutil.Process())
        visits(500)
        assert_flat(psutil.Process(), before)
        eventually(lambda: mtx.readers("door") == 0)


@pytest.mark.slow
def test_a_stream_that_is_opened_500_times_leaves_nothing_on_the_server(client, server):
    packets = media.jpeg_packets(media.flat(0, 0.5)) + media.pcm_packets(media.beeps(0.5))

    def visits(count):
        for _ in range(count):
            list(client.stream(packets, live=True, video="jpeg", audio=AudioFormat("pcm", 16_000)))

    process = psutil.Process(server.process.pid)
    visits(50)
    before = holdings(process)
    visits(500)
    assert_flat(process, before)


def test_raw_1080p_frames_fit_one_message_and_a_client_may_ping_often(server):
    frame = oddities.frame("chelsea", 1920, 1080)
    data = oddities.video([frame] * 2, [0, 1], "rawvideo", pix_fmt="yuv420p")
    assert len(data) > 4 * 2**20
    outbox = queue.Queue()
    outbox.put(pb.WatchRequest(config=pb.StreamConfig(mode=pb.MODE_FILE)))
    pings = [("grpc.keepalive_time_ms", 100), ("grpc.http2.max_pings_without_data", 0)]
    with grpc.insecure_channel(server.address, pings) as channel:
        responses = EarsightServiceStub(channel).Watch(iter(outbox.get, None))
        time.sleep(1.5)
        outbox.put(pb.WatchRequest(container=data))
        outbox.put(None)
        assert "cat" in list(responses)[-1].caption.text


def empty_room(minutes):
    """A hum and a hiss, a fridge that comes and goes, creaks, and a gain that hunts."""
    rng, t = np.random.default_rng(0), np.arange(60 * media.RATE) / media.RATE
    hum = sum(np.sin(2 * np.pi * 50 * k * t) / k for k in (1, 2, 3, 5))
    fridge = np.sin(2 * np.pi * 147 * t) + 0.3 * np.sin(2 * np.pi * 1180 * t)
    for minute in range(minutes):
        sound = 0.002 * rng.standard_normal(len(t)) + 0.003 * hum
        sound += 0.004 * fridge * (minute // 4 % 2)
        for at in rng.integers(len(t) - 800, size=3):
            sound[at : at + 800] += 0.05 * rng.standard_normal(800) * np.exp(-np.arange(800) / 90)
        yield sound * 2 ** (1 + np.sin(t / 9.55))


@pytest.mark.parametrize("minutes", [8, pytest.param(120, marks=pytest.mark.slow)])
def test_an_empty_room_raises_no_alert_until_its_alarm_rings(client, minutes):
    """The alarm shows that the server was still listening."""
    alarm = np.concatenate([media.beeps(4), media.silence(56)])
    packets = (
        Packet("audio", 60 * minute, media.pcm(sound + alarm * (minute == minutes)))
        for minute, sound in enumerate(empty_room(minutes + 1))
    )
    told = sounds(client.stream(packets, live=False, audio=AudioFormat("pcm", media.RATE)))
    dangers = [(sound.label, sound.start) for sound in told if sound.priority == "danger"]
    assert dangers == [("Alarm", pytest.approx(60 * minutes, abs=1))]
    assert len(told) - 1 < 10 * minutes / 120  # Ten in two hours, which hold 360 creaks.
