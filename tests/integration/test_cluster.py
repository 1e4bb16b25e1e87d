"""The same server on a Ray cluster of two nodes."""

import time
from contextlib import ExitStack
from types import SimpleNamespace

import psutil
import pytest

from earsight import Caption, Client, EarsightError, Status
from tests.support import media
from tests.support.cameras import WebCamera
from tests.support.ray_cluster import ENVIRONMENT, local_cluster, replicas
from tests.support.running import Collected, Server, comparable, eventually, paced, statuses

CAT = media.jpeg(media.photo("chelsea"))
CLIP = media.container("mov", media.still("chelsea", 4) + media.still("coffee", 4), media.beeps(3))


@pytest.fixture(scope="module")
def cluster(models):
    with ExitStack() as stack:
        address = stack.enter_context(local_cluster(nodes=2, cpus=2))
        camera = stack.enter_context(WebCamera(media.photo("coffee")))
        config = f'threads = 1\ncapacity = 0\n[cameras.door]\nurl = "{camera.url}"\n'
        config += f'[ray]\naddress = "{address}"\nmax_replicas = 3\nstreams_per_replica = 3'
        server = stack.enter_context(Server(models, config=config, env=ENVIRONMENT))
        client = stack.enter_context(Client(server.address))
        yield SimpleNamespace(server=server, client=client, camera=camera)
    assert server.process.returncode == 0


def test_a_file_gives_the_events_that_one_server_gives(cluster, client, tmp_path):
    (tmp_path / "a.mov").write_bytes(CLIP)
    assert comparable(cluster.client.watch(tmp_path / "a.mov")) == comparable(
        client.watch(tmp_path / "a.mov")
    )
    with pytest.raises(EarsightError, match="not MPEG-TS"):
        list(cluster.client.stream([b"words" * 999], live=False))


def test_a_camera_has_one_owner_that_is_asked_about_it(cluster):
    assert "coffee" in Collected(cluster.client.subscribe("door")).wait(Caption).text
    assert "coffee" in cluster.client.describe(camera="door", brief=True).text
    assert "cat" in cluster.client.describe(CAT, brief=True).text
    assert cluster.client.frame("door").startswith(b"\xff\xd8")
    assert cluster.camera.connections == 1
    eventually(lambda: [*cluster.client.history("door", search="mug")])
    assert not [*cluster.client.history(search="rocket")]
    ages = [each for each in cluster.server.samples() if each.name.endswith("frame_age_seconds")]
    assert [set(each.labels) for each in ages] == [{"camera", "replica"}]
    assert not any("Proxy" in each.name() for each in psutil.Process().children(recursive=True))


def test_streams_and_cameras_move_when_their_replica_is_killed(cluster, tmp_path):
    (tmp_path / "a.ts").write_bytes(media.container("mpegts", media.still("chelsea", 90)))
    with Client(cluster.server.address) as client:
        calls = [
            Collected(client.subscribe("door")),
            Collected(client.watch(tmp_path / "a.ts", realtime=True)),
            Collected(client.stream(paced(CAT), live=True, video="jpeg")),
        ]
        for told in calls:
            told.wait(Caption)
        marks, connections = [len(each) for each in calls], cluster.camera.connections
        assert len(replicas()) >= 2
        for process in replicas():  # Each in turn, so that every stream has had to move.
            process.kill()
            eventually(lambda gone=process: len(set(replicas()) - {gone}) >= 2, 60)
            time.sleep(1)
        for told, mark in zip(calls, marks, strict=True):
            told.wait(Caption, after=mark, final=False, seconds=60)
            assert told.error is None
            assert [each.seq for each in told] == sorted({each.seq for each in told})
            first, closed, second, *_ = (each for each in told if isinstance(each, Caption))
            assert (closed.id, closed.final, second.id) == (first.id, True, first.id + 1)
            assert second.start >= closed.end
        assert {each.code for each in statuses(calls[0])} == {"offline", "online"}
        assert statuses(calls[1])[0].code == "missed"
        assert cluster.camera.connections > connections


def test_replicas_are_added_under_load_on_both_nodes(cluster):
    dark = media.jpeg(media.flat(0, 1)[0])
    with Client(cluster.server.address) as client:
        calls = [Collected(client.stream(paced(dark), live=True, video="jpeg")) for _ in range(9)]
        eventually(lambda: len(replicas()) == 3, 60)
        assert all(each.wait(Status, code="too_dark") for each in calls)
    assert len({each.ppid() for each in replicas()}) == 2
