"""`earsight watch` with several files, and with subtitles that ask for speech."""

import json
import os
import subprocess

import numpy as np
import psutil
import pytest

from earsight_models.data.subtitles import read_cues
from tests.support import media, tiny_speech
from tests.support.running import COMMAND, Server, earsight


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "in" / "more").mkdir(parents=True)
    (folder / "a.ts").write_bytes(media.container("mpegts", samples=media.beeps(3)))
    (folder.parent / "a.ts").write_bytes(media.container("mpegts", media.still("chelsea", 2)))
    (folder.parent / "0.mp4").write_bytes(b"Not a video.")
    (folder.parent / "notes.txt").touch()
    return folder.parent


def texts(path):
    return [cue.captions[0] for cue in read_cues(path)]


def test_a_folder_gets_a_file_for_each_in_spite_of_a_bad_one_and_keeps_corrections(watch, folder):
    out = folder.parent / "out"
    result = watch(folder, "--subtitles", out, "--descriptions=vtt", "--json")
    assert result.returncode == 1
    cause, closing = result.stderr.splitlines()
    assert "0.mp4 is not video or audio" in cause
    assert closing == f"Watched 2 of 3 files. Other files left out: 1. 1 failed: {folder}/0.mp4"
    streams = {json.loads(line)["stream"] for line in result.stdout.splitlines()}
    assert streams == {f"{folder}/a.ts", f"{folder}/more/a.ts"}
    assert (texts(out / "a.srt"), texts(out / "more/a.srt")) == ([], ["[Danger: Alarm]"])
    assert "cat" in texts(folder / "a.descriptions.vtt")[0]

    (folder / "0.mp4").unlink()
    (out / "a.srt").write_text("Corrected.")
    (out / "more/a.srt").unlink()
    again = watch(folder, "--subtitles", out)
    assert (again.returncode, "Skipped" in again.stderr) == (0, True)
    assert again.stdout.startswith(f"==> {folder}/more/a.ts <==\n")
    assert (out / "a.srt").read_text() == "Corrected."
    assert watch(folder / "a.ts", "--subtitles", out).returncode == 1
    assert watch(folder / "a.ts", "--subtitles", out, "--overwrite").returncode == 0
    assert "cat" in texts(out / "a.srt")[0]


def test_a_fault_that_every_file_would_meet_is_told_once(watch, folder):
    result = watch(folder / "a.ts", "--captioner=none", folder / "more")
    cause, closing = result.stderr.splitlines()
    assert (result.returncode, closing) == (1, "Watched 0 of 2 files. Not reached: 2.")
    assert "no captioner" in cause


def test_subtitles_ask_for_speech_and_do_without_where_there_is_none(watch, own_models, tmp_path):
    samples = np.concatenate([media.silence(1), tiny_speech.spoken("Who is it?"), media.silence(2)])
    piped, path = {"input": media.container("mpegts", samples=samples)}, tmp_path / "a.srt"
    assert "Who" not in watch("-", **piped).stdout
    assert "Who" not in watch("-", "--subtitles", path, "--no-speech", **piped).stdout
    assert "Who is it?" in watch("-", "--subtitles", path, **piped).stdout
    assert texts(path) == ["Who is it?"]
    assert watch("-", "--subtitles", path, "--language=xx", **piped).returncode == 1

    manifest = json.loads((own_models / "manifest.json").read_text())
    del manifest["speech"]
    (own_models / "manifest.json").write_text(json.dumps(manifest))
    with Server(own_models, "--capacity=0") as old:
        flags = ["watch", "-", "--server", old.address, "--subtitles", path]
        result = earsight(*flags, **piped)
        assert (result.returncode, texts(path)) == (0, ["[Speech]"])
        assert "no dialogue: the server has no speech model" in result.stderr
        assert earsight(*flags, "--speech", **piped).returncode == 1


@pytest.mark.slow
def test_one_server_is_started_for_all_and_another_only_if_it_dies(models, folder):
    files = [folder / "a.ts", media.SAMPLE, folder / "more"]
    command = [*COMMAND, "watch", *files, "--models", models, "--realtime", "--json"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes) as process:
        process.stdout.readline()
        [server] = psutil.Process(process.pid).children()
        next(line for line in process.stdout if media.SAMPLE.name in line)
        assert psutil.Process(process.pid).children() == [server]
        server.kill()
        out, errors = process.communicate(timeout=120)
    assert (process.returncode, "Alarm" in out) == (1, True)
    assert errors.endswith(f"Watched 2 of 3 files. 1 failed: {media.SAMPLE}\n")


def test_a_url_that_a_space_has_split_is_not_taken_for_files_and_printed():
    result = earsight("watch", "rtsp://admin:hunter", "two@127.0.0.1:0/door")
    assert (result.returncode, "in quotes" in result.stderr) == (2, True)
    assert not any(word in result.stderr for word in ("hunter", "two@"))


def test_a_terminal_shows_a_bar_for_all_the_files(server, folder):
    reader, terminal = os.openpty()
    command = [*COMMAND, "watch", folder / "a.ts", folder / "more", "--server", server.address]
    subprocess.run(command, stdout=subprocess.DEVNULL, stderr=terminal, check=True)
    bars = [line for line in os.read(reader, 2**16).decode().split("\r") if line.startswith("[")]
    os.close(reader)
    os.close(terminal)
    assert bars[0].startswith("[--------------------]   0%  1 of 2: a.ts")
    assert bars[-1].startswith("[###################")
    assert "2 of 2" in bars[-1]
