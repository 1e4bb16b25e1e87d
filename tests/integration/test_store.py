"""The store of a real server: across crashes, on a bad disk, and through each client."""

import json
import os
import resource
import sqlite3
import stat
from contextlib import ExitStack, closing, contextmanager
from datetime import timedelta
from types import SimpleNamespace

import grpc
import numpy as np
import pytest

from earsight import Caption, Client, Credentials, EarsightError, Filter, Sound, Status
from earsight_server.config.security import digest
from tests.support import media
from tests.support.cameras import MediaMtx, Publisher, WebCamera
from tests.support.running import Collected, Server, earsight, eventually


@pytest.fixture(scope="module")
def cameras():
    """`door` shows a cat while an alarm comes and goes, and `yard` shows a rocket."""
    sound = np.concatenate([media.beeps(2), media.silence(4)])
    data = media.container("mov", media.still("chelsea", 6), sound, camera=True)
    with ExitStack() as stack:
        url = stack.enter_context(MediaMtx()).url("door")
        stack.enter_context(Publisher(url, data))
        yard = stack.enter_context(WebCamera(media.photo("rocket")))
        yield f'[cameras.door]\nurl = "{url}"\n[cameras.yard]\nurl = "{yard.url}"\n'


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "earsight"


@pytest.fixture
def start(models, cameras, folder):
    @contextmanager
    def started(more=""):
        env = {"XDG_STATE_HOME": str(folder.parent)}
        with (
            Server(models, "--capacity=0", config=cameras + more, env=env) as server,
            Client(server.address) as client,
        ):
            door = Collected(client.subscribe("door"))
            yield SimpleNamespace(server=server, client=client, door=door)

    return started


def test_what_was_told_survives_a_kill_and_a_cursor_goes_on_from_it(start, folder):
    with start("[store]\nframes = true\n") as first:
        caption, alarm = first.door.wait(Caption), first.door.wait(Sound)
        first.server.process.kill()
    assert {stat.S_IMODE(p.stat().st_mode) for p in (folder, *folder.iterdir())} == {0o700, 0o600}
    told = [each for each in first.door[1:] if each.seq > first.door[1].seq]
    with start() as second:
        resumed = Collected(second.client.subscribe("door", after=first.door[1].seq))
        online = resumed.wait(Status, code="online")
        assert resumed[1 : len(told) + 1] == told
        before = resumed[: resumed.index(online)]
        assert [each.code for each in before if isinstance(each, Status)] == ["offline"]
        assert {caption.id, alarm.id} <= {e.id for e in before if getattr(e, "final", False)}
        assert resumed.wait(Caption, after=len(before)).id > max(caption.id, alarm.id)
        assert second.client.frame("door", caption.seq).startswith(b"\xff\xd8")
        [danger, *rest] = second.client.summary("door")
        assert danger.startswith(f"Danger at door: {alarm.label}")
        assert any("door was down" in line for line in rest)


def test_the_command_lists_and_searches_cameras_only_and_keeps_no_frame(start, folder):
    with start() as site:

        def history(*flags):
            env = {"TZ": "IST-5:30"}
            return earsight(
                "history", "--server", site.server.address, *flags, env=os.environ | env
            )

        caption = site.door.wait(Caption)
        site.door.wait(Sound)
        assert [
            *site.client.stream(
                media.jpeg_packets(media.still("coffee", 2)), live=True, video="jpeg"
            )
        ]
        eventually(lambda: [e.stream for e in site.client.history(search="rocket")] == ["yard"])
        assert not [*site.client.history(search="coffee")]
        assert not [*site.client.history(until="1h")]
        [line] = history("door", "--since=1h", "--type=caption").stdout.splitlines()
        assert line.startswith(f"{caption.time + timedelta(hours=5.5):%Y-%m-%d %H:%M:%S}-now")
        assert line.endswith(caption.text)
        [found] = history("--search=cats", "--json").stdout.splitlines()
        assert json.loads(found) == json.loads(caption.to_json())
        assert "Danger at door" in history("--summary").stdout
        assert "there is no such camera" in history("gate").stderr
        assert "there is no zone 'porch'" in history("--zone=porch").stderr
        assert "rocket" not in site.server.log()
    assert not any(b"JFIF" in (data := p.read_bytes()) or b"Lavc" in data for p in folder.iterdir())


def test_a_token_gets_the_history_of_its_own_cameras(models, cameras):
    config = f'{cameras}[tokens.guest]\nsha256 = "{digest("guest")}"\ncameras = ["yard"]\n'
    config += f'[tokens.owner]\nsha256 = "{digest("owner")}"\n'
    with (
        Server(models, "--capacity=0", config=config) as server,
        Client(server.address, Credentials("guest")) as client,
        Client(server.address, Credentials("owner")) as owner,
    ):
        eventually(lambda: [*owner.history(search="cat")])
        eventually(lambda: {event.stream for event in client.history()} == {"yard"})
        assert not [*client.history(search="cat")]
        assert "door" not in " ".join(client.summary())
        with pytest.raises(EarsightError) as refusal:
            next(client.history("door"))
        assert refusal.value.code == grpc.StatusCode.PERMISSION_DENIED


def test_a_damaged_file_is_kept_and_told_of_while_dangers_go_on(start, folder):
    folder.mkdir()
    (file := folder / "events.sqlite").write_bytes(damaged := b"not a database" * 999)
    with start() as site:
        site.door.wait(Status, code="not_storing")
        site.door.wait(Sound, priority="danger")
        assert site.server.metric("store_up") == 0
        with pytest.raises(EarsightError, match="the store cannot be opened"):
            next(site.client.history())
        assert file.read_bytes() == damaged
        assert "move it away" in site.server.log()
        file.rename(folder / "damaged")
        site.door.wait(Status, code="storing")
        assert next(site.client.history(only=Filter(dangers_only=True)))


@contextmanager
def full_disk(server, _):
    """No write then fits in a file. The test's own log is one, so that is lost too."""
    unlimited = resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (0, -1))
    yield
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, unlimited)


@contextmanager
def locked(_, folder):
    with closing(sqlite3.connect(folder / "events.sqlite")) as other:
        other.execute("BEGIN IMMEDIATE")
        yield


@pytest.mark.parametrize("fault", [full_disk, pytest.param(locked, marks=pytest.mark.slow)])
def test_dangers_go_on_while_nothing_can_be_written_and_are_stored_afterwards(start, folder, fault):
    with start() as site:
        with fault(site.server, folder):
            mark = site.door.index(site.door.wait(Status, code="not_storing"))
            alarm = site.door.wait(Sound, after=mark, priority="danger")
            assert site.server.metric("store_up") == 0
        site.door.wait(Status, code="storing")
        assert site.server.metric("store_up") == 1
        assert alarm.id in [e.id for e in site.client.history(only=Filter(dangers_only=True))]


def test_with_no_days_nothing_is_written(start, folder):
    with start("[store]\ndays = 0\n") as site:
        site.door.wait(Caption)
        with pytest.raises(EarsightError, match=r"`store\.days` is 0"):
            next(site.client.history())
    assert not folder.exists()
