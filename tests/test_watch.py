"""`earsight watch`, and the sources that it reads."""

import asyncio
import json
import re
import socket
import subprocess
import sys
import time

import pytest

import media
from earsight import AsyncClient, Caption, EarsightError, Sound
from earsight.display import readable
from running import captions, earsight, sounds

COMMON = {"type", "stream", "seq"}
SPAN = {"id", "start", "end", "final"}


def printed(result):
    assert result.returncode == 0, result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_the_demo_starts_its_own_server_and_tells_the_sample(models):
    result = earsight("watch", media.SAMPLE, "--models", models)
    assert (result.returncode, result.stderr) == (0, "")
    for line in (
        "seen .*cat",
        "seen .*(coffee|cup)",
        "seen .*(woman|astronaut)",
        "seen .*(rocket|launch)",
    ):
        assert re.search(line, result.stdout)
    assert re.findall(r"(heard|DANGER) +(.*)", result.stdout) == [
        ("heard", "Speech"),
        ("DANGER", "Alarm"),
    ]


def test_json_lines_are_flat_and_have_the_documented_fields(watch, tmp_path):
    path = tmp_path / "a b: c.mov"
    path.write_bytes(
        media.container("mov", media.still("chelsea", 2) + media.flat(0, 2), media.beeps(4))
    )
    events = printed(watch(path, "--json"))
    assert {event["type"]: set(event) - COMMON for event in events} == {
        "ready": {"device", "models", "sounds"},
        "caption": SPAN | {"text"},
        "sound": SPAN | {"label", "score", "priority"},
        "status": {"start", "code", "text"},
    }
    assert {event["stream"] for event in events} == {path.name}


@pytest.mark.parametrize("format", ["mpegts", "mp4", "mov"])
def test_standard_input(watch, format):
    events = printed(watch("-", "--json", input=media.container(format, samples=media.beeps(3))))
    assert [event["label"] for event in events[1:]] == ["Alarm", "Alarm"]


def test_realtime_plays_at_the_sources_pace_with_utc_times(watch, tmp_path):
    (tmp_path / "a.ts").write_bytes(media.container("mpegts", media.flat(0, 3), media.beeps(3)))
    began = time.monotonic()
    events = printed(watch(tmp_path / "a.ts", "--json", "--realtime"))
    assert time.monotonic() - began > 2.8
    assert {event["type"] for event in events} == {"ready", "sound", "status"}
    assert all(re.fullmatch(r"[-\d]{10}T[:.\d]{12}Z", event["time"]) for event in events)


def test_codecs_that_cannot_be_copied_are_recoded_for_the_asyncio_client_too(server, tmp_path):
    (tmp_path / "a.avi").write_bytes(
        media.container("avi", media.still("chelsea", 3), media.beeps(3))
    )

    async def collect():
        async with AsyncClient(server.address) as client:
            return [event async for event in client.watch(tmp_path / "a.avi")]

    events = asyncio.run(collect())
    assert "cat" in captions(events)[0].text
    assert sounds(events)[0].label == "Alarm"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "No such file"),
        (b"", "not video or audio"),
        (media.SAMPLE.read_bytes()[:9000], "cut short"),
    ],
    ids=["missing", "empty", "cut"],
)
def test_an_unreadable_source_gives_one_clear_line(tmp_path, content, cause):
    if content is not None:
        (tmp_path / "a.mp4").write_bytes(content)
    result = earsight("watch", tmp_path / "a.mp4")
    assert (result.returncode, result.stdout) == (1, "")
    [line] = result.stderr.splitlines()
    assert cause in line


def test_an_address_where_nothing_listens_is_named_without_its_password():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        assert "no server answers" in earsight("watch", media.SAMPLE, "--server", address).stderr
        error = earsight("watch", f"rtsp://admin:hunter2@{address}/door").stderr
    assert "cannot open 127.0.0.1" in error
    assert "hunter2" not in error


def test_an_error_in_the_callers_media_is_raised_after_its_events(client):
    def failing():
        yield media.container("mpegts", samples=media.beeps(3))
        raise EarsightError("the microphone fell off")

    told = []
    with pytest.raises(EarsightError, match="fell off"):
        told.extend(client.stream(failing(), live=False))
    assert [type(event) for event in told[1:]] == [Sound, Sound]


def test_a_live_caption_is_shown_once_unless_it_is_revised_and_stays_text():
    def caption(final, text):
        return Caption(stream="", seq="", id=1, start=61, end=65, final=final, text=text)

    said = {}
    assert readable(caption(False, "A \x1b[2Jcat."), True, said).split() == [
        "1:01.0",
        "seen",
        "A",
        "[2Jcat.",
    ]
    assert readable(caption(True, "A \x1b[2Jcat."), True, dict(said)) is None
    assert "revised A dog." in readable(caption(True, "A dog."), True, said)


def test_the_client_needs_no_extra_and_a_missing_one_is_named():
    hide = "import sys; sys.modules.update(numpy=None, onnxruntime=None, torch=None); "
    run = "import earsight.watch, earsight.cli; earsight.cli.main()"
    result = subprocess.run(
        [sys.executable, "-c", hide + run, "serve"], capture_output=True, text=True
    )
    assert 'pip install ".[cpu]"' in result.stderr
