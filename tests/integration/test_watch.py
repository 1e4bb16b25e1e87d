"""`earsight watch`, and the sources that it reads."""

import asyncio
import json
import os
import re
import signal
import socket
import subprocess
import sys
import time

import pytest

from earsight import AsyncClient, EarsightError, Sound
from earsight_models.data.subtitles import read_cues
from tests.support import media
from tests.support.running import COMMAND, captions, earsight, sounds

COMMON = {"type", "stream", "seq"}
SPAN = {"id", "start", "end", "final"}


def printed(result):
    assert result.returncode == 0, result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_the_demo_starts_its_own_server_and_tells_the_sample(full_models):
    result = earsight("watch", media.SAMPLE, "--models", full_models)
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


def test_subtitles_of_both_kinds_hold_the_same_cues_in_order(watch, tmp_path):
    frames = media.still("chelsea", 4) + media.flat(0, 2)
    (tmp_path / "a.ts").write_bytes(media.container("mpegts", frames, media.beeps(3)))
    paths = [tmp_path / "a.vtt", tmp_path / "a.srt"]
    assert watch(tmp_path / "a.ts", *(f"--subtitles={path}" for path in paths)).returncode == 0
    vtt, srt = map(read_cues, paths)
    assert vtt == srt
    assert [cue.start for cue in vtt] == sorted(cue.start for cue in vtt)
    [seen, *others] = sorted(cue.captions[0] for cue in vtt)
    assert "cat" in seen
    assert others == ["[Danger: Alarm]", "[Too dark to describe.]"]

    written = paths[0].read_bytes()
    assert watch(tmp_path / "a.ts", "--subtitles", paths[0], "--captioner=none").returncode == 1
    assert paths[0].read_bytes() == written


@pytest.mark.parametrize(("ending", "status"), [("interrupt", 130), ("closed pipe", 0)])
def test_it_ends_cleanly_and_keeps_its_subtitles(server, tmp_path, ending, status):
    flags = ["--server", server.address, "--realtime", "--subtitles", tmp_path / "a.vtt"]
    with subprocess.Popen(
        [*COMMAND, "watch", media.SAMPLE, *flags],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        assert process.stdout.readline()
        process.send_signal(signal.SIGINT) if ending == "interrupt" else process.stdout.close()
        assert (process.wait(15), process.stderr.read()) == (status, b"")
    assert read_cues(tmp_path / "a.vtt")


def test_a_terminal_shows_how_far_a_file_has_come(server, tmp_path):
    (tmp_path / "a.mp4").write_bytes(media.container("mov", media.still("chelsea", 4)))
    reader, terminal = os.openpty()
    at_once = "import earsight.output.display as d; d.QUIET_SECONDS = 0; import earsight.__main__"
    command = [
        sys.executable,
        "-c",
        at_once,
        "watch",
        tmp_path / "a.mp4",
        "--server",
        server.address,
    ]
    subprocess.run(command, stdout=subprocess.DEVNULL, stderr=terminal, check=True)
    *_, last, wiped = filter(None, os.read(reader, 2**16).decode().split("\r"))
    os.close(reader)
    os.close(terminal)
    assert (last, wiped.strip()) == ("0:04.0 of 0:04.0 (100%)", "")


def test_the_client_needs_no_extra_and_a_missing_one_is_named():
    hide = "import sys; sys.modules.update(numpy=None, onnxruntime=None, torch=None); "
    run = "import earsight.commands.watch, earsight.__main__"
    result = subprocess.run(
        [sys.executable, "-c", hide + run, "serve"], capture_output=True, text=True
    )
    assert 'pip install ".[cpu]"' in result.stderr
