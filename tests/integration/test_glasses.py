"""`earsight glasses`, from its source to what it says."""

import re
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, contextmanager

import av
import numpy as np
import pytest

from earsight import AudioFormat, Sound
from earsight.glasses import encoders
from earsight.glasses.announcer import Announcer
from earsight_server.media.audio import read_audio
from tests.support import media
from tests.support.bad_link import FAR, NEAR, BadLink
from tests.support.cameras import WebCamera
from tests.support.running import COMMAND, Server, earsight, eventually, tool

SLOW_VOICE = f"{sys.executable} -c 'import sys, time; time.sleep(len(sys.stdin.read()) / 25)'"
SUBJECTS = {
    "chelsea": "cat",
    "coffee": "coffee|cup",
    "astronaut": "woman|astronaut",
    "rocket": "rocket|launch",
    "coins": "coin",
    "camera": "camera|photo",
}


@contextmanager
def glasses(source, *flags, inside=()):
    """Yields the process, and the lines that it says with their times."""
    command, said = [*inside, *COMMAND, "glasses", source, "--say", SLOW_VOICE, *flags], []
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    with subprocess.Popen(command, **pipes) as process:
        lines = ((time.monotonic(), line.strip()) for line in process.stdout)
        reader = threading.Thread(target=said.extend, args=[lines])
        reader.start()
        try:
            yield process, said
        finally:
            process.kill()
            reader.join()


def says(said, pattern, seconds=30):
    mark = len(said)
    eventually(lambda: any(re.search(pattern, text) for _, text in said[mark:]), seconds, said.copy)


def test_it_speaks_answers_and_says_when_its_camera_stops(server):
    with (
        WebCamera(media.photo("chelsea")) as camera,
        glasses(camera.url, "--server", server.address, "--video=jpeg", "--fps=1") as (
            process,
            said,
        ),
    ):
        says(said, "cat")
        print("Is there a cat?", file=process.stdin)
        says(said, "^Yes")
        print("read", file=process.stdin)
        says(said, "no text")
        camera.picture = None
        says(said, "camera has stopped")
        camera.picture = media.photo("coffee")
        says(said, "coffee|cup")
    texts = [text for _, text in said]
    assert texts[:2] == ["There is no microphone.", "Connected."]
    assert "Connection lost." not in texts


def test_a_voice_that_fails_is_not_taken_for_silence(server):
    result = earsight("glasses", media.SAMPLE, "--server", server.address, "--say=false", input=b"")
    assert (result.returncode, "could not speak" in result.stderr) == (1, True)


def test_a_real_voice_that_the_microphone_hears_raises_nothing_to_say(client, tmp_path):
    words = "A man is standing in front of a table. A cup of coffee on a saucer. Alarm! Connected."
    subprocess.run([tool("espeak-ng"), "-s", "200", "-w", tmp_path / "a.wav", words], check=True)
    own = np.concatenate([0.5 * read_audio(tmp_path / "a.wav"), media.silence(4)])
    events = list(
        client.stream(media.pcm_packets(own), live=False, audio=AudioFormat("pcm", 16_000))
    )
    announcer = Announcer()
    announcer.fault("view", words)
    announcer.begin(0)
    for event in events:
        announcer.add(event, 0)
    announcer.end(len(own) / media.RATE - 4, whole=True)
    assert "Speech" in {event.label for event in events if isinstance(event, Sound)}
    assert announcer.idle


@pytest.mark.parametrize(("kind", "fps"), [("Jpeg", 1), ("Jpeg", 2), ("H264", 8)])
def test_the_hardest_picture_stays_within_its_bits(kind, fps):
    rng, encoder = np.random.default_rng(0), getattr(encoders, f"{kind}Encoder")(fps)
    frames = (rng.integers(256, size=(360, 640, 3), dtype=np.uint8) for _ in range(6 * fps))
    packets = (p for frame in frames for p in encoder.packets(0, av.VideoFrame.from_ndarray(frame)))
    assert 8 * sum(len(packet.data) for packet in packets) / 6 < 210_000


@pytest.mark.slow
def test_it_recovers_from_an_outage_on_a_bad_link_and_says_nothing_stale(models, tmp_path):
    rng, seconds = np.random.default_rng(0), 7
    frames = [
        np.roll(media.photo(name), rng.integers(-3, 4, 2), (0, 1))  # A head is never still.
        for name in SUBJECTS
        for _ in range(seconds * media.FPS)
    ]
    alarms = {9: media.beeps(2), 36: media.beeps(2)}  # The first is lost with the link.
    samples = 0.003 * rng.standard_normal(len(frames) // media.FPS * media.RATE)
    for at, alarm in alarms.items():
        samples[at * media.RATE :][: len(alarm)] += alarm
    (tmp_path / "walk.mov").write_bytes(media.container("mov", frames, samples, camera=True))

    with ExitStack() as stack:
        link = stack.enter_context(BadLink(delay=0.2, loss=0.02, bits=300_000))
        server = stack.enter_context(
            Server(models, f"--host={NEAR}", "--behind-proxy", inside=link.inside(NEAR))
        )
        flags = ["--server", server.address, "--video=jpeg"]
        session = glasses(tmp_path / "walk.mov", *flags, inside=link.inside(FAR))
        (process, said), began = stack.enter_context(session), time.monotonic()
        says(said, "cat")
        time.sleep(max(0, began + 8 - time.monotonic()))
        link.cut, cut = True, time.monotonic()
        time.sleep(10)
        link.cut = False
        assert process.wait(60) == 0
    times = {text: at for at, text in said}
    assert times["Connection lost."] - cut < 5
    assert 10 < times["Connected."] - cut < 20
    for at, text in said:
        for number, pattern in enumerate(SUBJECTS.values()):
            if re.search(pattern, text) and "cat" not in text:
                assert at - began < (number + 1) * seconds + 5 + 1, said
    assert [round(at - began) > 36 for at, text in said if text == "Alarm!"] == [True]
    assert sum(at > times["Connected."] for at, _ in said) >= 3
    assert 8 * link.sent / (len(SUBJECTS) * seconds - 10) < 300_000
