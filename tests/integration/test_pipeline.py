"""A stream's tracks and its tuning, on an engine in the test's own process."""

import asyncio
from contextlib import closing

import numpy as np
import pytest

from earsight import Answer, Ask, AudioFormat, Caption, Sound, SoundOptions
from earsight.media import config_request, media_requests
from earsight_protos.flat import event_of
from earsight_server.config.tuning import TUNING
from earsight_server.inference.registry import load_engine
from earsight_server.inference.vlm.shared import SharedVlm
from earsight_server.pipeline.stream import run_file
from earsight_server.runtime.bundle import Bundle
from earsight_server.runtime.device import Device
from earsight_server.runtime.scheduler import Asker
from earsight_server.serving.call import Call
from earsight_server.serving.file_memory import FileMemory
from tests.support import media
from tests.support.engines import client_of
from tests.support.gate import Gate
from tests.support.running import captions

PCM = AudioFormat("pcm", media.RATE)
RUNNERS = {
    "appearance": lambda e: e.share(e.manifest.appearance.graph, "appearance").runner,
    "motion": lambda e: e.share(e.manifest.motion.graph, "motion").runner,
    "vlm": lambda e: e.model(SharedVlm).runner,
}


@pytest.fixture
def engine(models):
    with closing(load_engine(Bundle.open(models), Device())) as loaded:
        yield loaded


def stall(runner, gate):
    def steps():
        yield gate.wait()

    runner.submit_steps(steps(), Asker())
    gate.reached.wait()


@pytest.mark.parametrize(
    ("model", "held_up"),
    [("appearance", Caption), ("motion", Caption), ("vlm", Caption | Answer)],
    ids=list(RUNNERS),
)
def test_a_stalled_video_or_question_model_does_not_hold_up_a_danger(engine, model, held_up):
    # Before the alarm comes far more video than a worker has room for.
    sound = media.pcm_packets(np.concatenate([media.silence(20), media.beeps(3)]))
    packets = sorted(media.jpeg_packets(media.still("chelsea", 23)) + sound, key=lambda p: p.time)
    packets.insert(6, Ask("Is the cat asleep?"))  # One for the VLM.

    async def before_and_after_the_danger():
        async with client_of(engine) as client, asyncio.timeout(30):
            with Gate() as gate:
                stall(RUNNERS[model](engine), gate)
                events = client.stream(packets, live=True, video="jpeg", audio=PCM)
                before = [await anext(events)]
                while not isinstance(before[-1], Sound):
                    before.append(await anext(events))
            return before, [event async for event in events]

    before, after = asyncio.run(before_and_after_the_danger())
    assert (before[-1].label, before[-1].priority) == ("Alarm", "danger")
    assert not any(isinstance(event, held_up) for event in before)
    assert "cat" in captions(after)[0].text
    [answer] = [event for event in before + after if isinstance(event, Answer) and event.final]
    assert answer.text == "Yes."


def test_a_live_client_that_does_not_read_loses_dangers_last(engine):
    sound = media.pcm_packets(np.concatenate([media.beeps(3), media.silence(90)]))
    config = config_request(True, audio=PCM, sounds=SoundOptions(top_scores=1)).config

    async def read_late():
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

    responses = asyncio.run(read_late())
    assert [each.sound.label for each in responses[:2]] == ["Alarm", "Alarm"]
    assert responses[2].scores.start > 20


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    """Two views, and two alarms with 4 s between them."""
    frames = media.still("chelsea", 5) + media.still("coffee", 5)
    samples = np.concatenate([media.beeps(3), media.silence(4), media.beeps(3)])
    path = tmp_path_factory.mktemp("tuning") / "clip.mov"
    path.write_bytes(media.container("mov", frames, samples))
    return path


@pytest.mark.parametrize(
    ("name", "value", "changed"),
    [
        ("view.dark_below", 255, {"caption": 0, "status": 1}),
        ("timeline.min_gap_seconds", 60, {"caption": 1}),
        ("sounds.pause_seconds", 8, {"sound": 1}),
        ("loudness.silent_below", 1, {"sound": 0}),
    ],
)
def test_a_changed_tuning_changes_a_files_events_for_that_run_alone(
    engine, clip, name, value, changed
):
    def counts(tuning):
        told = run_file(engine, clip, tuning=tuning)
        kinds = [r.WhichOneof("event") for r in told if getattr(event_of(r), "final", True)]
        return {kind: kinds.count(kind) for kind in usual}

    usual = {"caption": 2, "sound": 2, "status": 0}
    assert counts(TUNING.changed(name, value)) == usual | changed
    assert counts(TUNING) == usual
