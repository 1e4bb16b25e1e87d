"""Limits, overload, stopping, and a new bundle."""

import asyncio
import itertools
import json
import queue
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import grpc
import numpy as np
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc

from earsight import (
    Ask,
    AsyncClient,
    AudioFormat,
    Caption,
    Client,
    Credentials,
    EarsightError,
    Packet,
    Ready,
    Sound,
    Status,
)
from earsight_export.bundle.publish import amend
from earsight_protos import earsight_pb2 as pb
from earsight_protos.earsight_pb2_grpc import EarsightServiceStub
from earsight_server.runtime.bundle import Bundle
from tests.support import media
from tests.support.cameras import WebCamera
from tests.support.running import Collected, Server, eventually, paced, sounds, statuses

PCM = AudioFormat("pcm", media.RATE)
CAT = media.jpeg(media.photo("chelsea"))


@pytest.fixture(scope="module")
def strict(models):
    config = "capacity = 0.5\nmax_streams = 4\nmax_megabits = 2"
    with Server(models, config=config) as server, Client(server.address) as client:
        yield server, client


@pytest.fixture(scope="module")
def impatient(models):
    """Apart from `strict`, whose clients may be silent for this long on a busy machine."""
    with Server(models, config="idle_seconds = 2") as server, Client(server.address) as client:
        yield server, client


def fault_of(events):
    told = []
    with pytest.raises(EarsightError) as raised:
        told.extend(events)
    return raised.value, told


def test_an_idle_stream_has_its_events_closed_and_is_ended(impatient):
    outbox = queue.Queue()
    outbox.put(Packet("audio", 0, media.pcm(media.beeps(3))))
    error, told = fault_of(impatient[1].stream(iter(outbox.get, None), live=True, audio=PCM))
    outbox.put(None)
    assert (error.code.name, len(sounds(told))) == ("DEADLINE_EXCEEDED", 1)


@pytest.mark.parametrize(
    ("item", "code", "cause"),
    [
        (lambda: Packet("video", 0, CAT + bytes(3 * 10**6)), "RESOURCE_EXHAUSTED", "2 Mbit/s"),
        (lambda: Packet("video", 0, bytes(17 * 2**20)), "RESOURCE_EXHAUSTED", "larger than max"),
        (
            lambda: Packet("video", 0, media.jpeg(np.zeros((6000, 6000), "u1"))),
            "INVALID_ARGUMENT",
            "limit of",
        ),
        (lambda: Ask("x" * 501), "INVALID_ARGUMENT", "500 characters"),
    ],
)
def test_each_limit_is_refused_at_once_with_its_code(strict, item, code, cause):
    outbox = queue.Queue()
    outbox.put(item())
    error, _ = fault_of(strict[1].stream(iter(outbox.get, None), live=True, video="jpeg"))
    outbox.put(None)
    assert (error.code.name, cause in str(error)) == (code, True)


async def refusals(address):
    """Of clients that are eager to send."""
    async with AsyncClient(address) as client:
        packets = [Packet("video", 0, CAT)] * 99
        calls = (anext(client.stream(packets, live=True, video="jpeg")) for _ in range(30))
        return await asyncio.gather(*calls, return_exceptions=True)


def test_past_its_limit_a_stream_is_told_when_to_retry_and_the_others_go_on(strict):
    server, client = strict
    with Client(server.address) as others:
        admitted = [Collected(others.stream(paced(CAT), live=True, video="jpeg")) for _ in "abcd"]
        eventually(lambda: all(admitted))
        error, told = fault_of(client.stream([], live=True, video="jpeg"))
        assert (error.code.name, told) == ("RESOURCE_EXHAUSTED", [])
        assert f"try again in {error.retry_after:g} s" in str(error)
        assert {each.code for each in asyncio.run(refusals(server.address))} == {error.code}
        assert [each.error for each in admitted] == [None] * 4
    eventually(lambda: server.metric("open_streams") == 0)
    assert list(client.stream([], live=True, video="jpeg"))


def ringing(format, frames):
    """A live camera with an alarm that never stops."""
    data = media.container(format, frames, media.beeps(len(frames) / media.FPS), camera=True)
    for piece in itertools.cycle(media.pieces(data, len(data) // 20 // 188 * 188 + 188)):
        yield piece
        time.sleep(0.1)


@pytest.mark.parametrize("scale", [1, 3])
def test_a_full_server_hears_a_stream_and_gives_its_video_back_when_there_is_room(strict, scale):
    server, _ = strict
    frames = [each.repeat(scale, 0).repeat(scale, 1) for each in media.still("coffee", 2)]
    with Client(server.address) as client:
        with Client(server.address) as other:
            Collected(other.stream(paced(CAT), live=True, video="jpeg")).wait(Caption)
            told = Collected(client.stream(ringing("mpegts", frames), live=True))
            assert told.wait(Sound).priority == "danger"
            assert [each.code for each in statuses(told)] == ["video_paused"]
            assert server.metric("paused_streams") == 1
        caption = told.wait(Caption)
        assert told.index(told.wait(Status, code="video_resumed")) < told.index(caption)
        assert "coffee" in caption.text
    eventually(lambda: server.metric("open_streams") == 0)


def test_a_client_that_comes_back_ends_its_dead_stream_and_has_its_place(strict):
    server, _ = strict
    with Client(server.address) as client:

        def stream(**options):
            return Collected(client.stream(paced(CAT), live=True, video="jpeg", **options))

        (dead := stream(resume_key="mine")).wait(Caption)
        (waiting := stream()).wait(Status, code="video_paused")
        (back := stream(resume_key="mine")).wait(Caption)
        assert "taken this one's place" in str(dead.error)
        assert (statuses(back), len(statuses(waiting))) == ([], 1)
    eventually(lambda: server.metric("open_streams") == 0)


def test_a_client_that_never_reads_holds_nobody_up_and_loses_its_place(impatient):
    server, client = impatient
    config = pb.StreamConfig(mode=pb.MODE_FILE, name="x" * 256, sounds={"top_scores": 14})
    config.audio.codec, config.audio.sample_rate = pb.AUDIO_CODEC_PCM_S16LE, media.RATE
    minute = pb.WatchRequest(packet={"audio": media.pcm(media.beeps(60))})
    small = [("grpc.http2.bdp_probe", 0), ("grpc.http2.lookahead_bytes", 1000)]
    with grpc.insecure_channel(server.address, small) as channel:
        requests = iter([pb.WatchRequest(config=config), *[minute] * 100])
        _unread = EarsightServiceStub(channel).Watch(requests)
        eventually(lambda: server.metric("open_streams") == 1)
        assert sounds(client.stream(media.pcm_packets(media.beeps(2)), live=True, audio=PCM))
        eventually(lambda: server.metric("open_streams") == 0)


def test_a_client_that_floods_and_asks_starves_no_other(full_client):
    frames = [media.jpeg(media.photo(name)) for name in ("chelsea", "coffee", "rocket")]
    others_done = False

    def flood():
        for number in itertools.count():
            if others_done:
                return
            yield Packet("video", number, frames[number // 4 % 3])
            yield from [Ask()] * (number % 40 == 0)
            time.sleep(0.01)

    with ThreadPoolExecutor() as pool:
        heavy = [
            pool.submit(list, full_client.stream(flood(), live=True, video="jpeg")) for _ in "ab"
        ]
        for live in (True, False):
            events = full_client.stream([Packet("video", 0, CAT)], live=live, video="jpeg")
            assert "cat" in list(events)[-1].text
        others_done = True
        assert all(each.result() for each in heavy)


def test_sigterm_turns_health_closes_events_and_exits(models):
    with ExitStack() as stack:
        camera = stack.enter_context(WebCamera(media.photo("coffee")))
        server = stack.enter_context(Server(models, config=f'[cameras.a]\nurl = "{camera.url}"'))
        client = stack.enter_context(Client(server.address))
        channel = stack.enter_context(grpc.insecure_channel(server.address))
        health = health_pb2_grpc.HealthStub(channel).Watch(health_pb2.HealthCheckRequest())
        own = client.stream(paced(CAT), live=True, video="jpeg")
        calls = [Collected(own), Collected(client.subscribe("a"))]
        opened = [each.wait(Caption) for each in calls]
        server.process.terminate()
        replies = [next(health), next(health)]
        assert [each.status for each in replies] == [replies[0].SERVING, replies[0].NOT_SERVING]
        assert server.process.wait(10) == 0
        eventually(lambda: all(each.error for each in calls))
        for told, opening in zip(calls, opened, strict=True):
            assert (told[-1].id, told[-1].final) == (opening.id, True)
            assert (told.error.code.name, str(told.error)) == (
                "UNAVAILABLE",
                "the server is stopping",
            )
        assert "Traceback" not in server.log()


def test_a_new_bundle_is_taken_up_and_a_damaged_one_is_not(own_models):
    def rename(name):
        amend(own_models, lambda _, manifest: setattr(manifest.sound, "name", name))

    def serving():
        return next(client.stream([], live=False)).models["sound"]

    with ExitStack() as stack:
        camera = stack.enter_context(WebCamera(media.photo("coffee")))
        config = f'capacity = 0\n[cameras.a]\nurl = "{camera.url}"'
        server = stack.enter_context(Server(own_models, config=config))
        client = stack.enter_context(Client(server.address))
        own = Collected(client.stream(paced(CAT), live=True, video="jpeg"))
        subscribed = Collected(client.subscribe("a"))
        own.wait(Caption), subscribed.wait(Caption)

        rename("second")
        eventually(lambda: serving() == "second")
        assert subscribed.wait(Caption, after=2, final=False).id == 2

        bundle = Bundle.open(own_models)
        path = bundle.folder / bundle.manifest.captioners[0].vision_graph
        with path.open("r+b") as graph:
            graph.seek(path.stat().st_size // 2)  # Its size stays, so only its checksum can tell.
            graph.write(b"damage")
        manifest = json.loads((own_models / "manifest.json").read_text())
        manifest["sound"]["name"] = "third"
        (own_models / "manifest.json").write_text(json.dumps(manifest))
        eventually(lambda: server.metric("bundle_reloads_total", result="refused"))
        assert (serving(), "is damaged" in server.log()) == ("second", True)
        assert (own.error, subscribed.error, statuses(subscribed), camera.connections) == (
            None,
            None,
            [],
            1,
        )


def test_a_bundle_that_is_copied_in_manifest_first_is_served_once_it_is_whole(own_models, tmp_path):
    new = shutil.copytree(own_models, tmp_path / "new")
    amend(new, lambda _, manifest: setattr(manifest.sound, "name", "second"))
    with Server(own_models, "--capacity=0") as server, Client(server.address) as client:
        shutil.copy(new / "manifest.json", own_models)
        eventually(lambda: server.metric("bundle_reloads_total", result="refused"))
        (graphs := Bundle.open(new).folder).rename(own_models / graphs.name)
        eventually(lambda: next(client.stream([], live=False)).models["sound"] == "second")


def test_a_limited_token_has_a_small_share_and_a_deleted_one_ends(models, tmp_path):
    owner, guest = "the-owners-own-token", "the-guests-own-token"
    tables = [
        f'[tokens.owner]\ntoken = "{owner}"\n',
        f'[tokens.guest]\ntoken = "{guest}"\ncameras = []',
    ]
    (config := tmp_path / "a.toml").write_text("".join(tables))
    with ExitStack() as stack:
        server = stack.enter_context(Server(models, f"--config={config}", "--capacity=0"))
        owners, guests = (
            stack.enter_context(Client(server.address, Credentials(t))) for t in (owner, guest)
        )
        idle = queue.Queue()
        stack.callback(lambda: [idle.put(None) for _ in range(21)])
        calls = [Collected(guests.stream(iter(idle.get, None), live=True)) for _ in range(20)]
        eventually(lambda: all(each or each.error for each in calls))
        held = [each for each in calls if not each.error]
        assert len(held) == 16
        (own := Collected(owners.stream(iter(idle.get, None), live=True))).wait(Ready)

        config.write_text(tables[0])
        eventually(lambda: all(each.error for each in held), 10)
        assert ({each.error.code.name for each in held}, own.error) == ({"UNAUTHENTICATED"}, None)
        config.write_text("")  # The last token's going opens no door.
        eventually(lambda: own.error, 10)
        with Client(server.address) as stranger:
            assert fault_of(stranger.stream([], live=True))[0].code.name == "UNAUTHENTICATED"
