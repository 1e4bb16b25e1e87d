"""No filter, wiring or level hides a danger."""

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from earsight import AudioFormat, Packet, SoundOptions
from earsight.glasses.encoders import Opus
from earsight_protos import bundle_pb2 as bundle
from earsight_protos import earsight_pb2 as pb
from earsight_server.cameras.subscription import wanted_by
from earsight_server.media.downmix import OffsetRemover, downmix
from earsight_server.pipeline.audio.labels import SoundLabels
from tests.support import media
from tests.support.running import sounds, statuses

MODEL = bundle.SoundModel(
    labels=[
        bundle.SoundLabel(name="Vehicle", threshold=0.3, role=bundle.LABEL_ROLE_BROAD),
        bundle.SoundLabel(name="Horn", threshold=0.3, parent="Vehicle", danger=True),
        bundle.SoundLabel(name="Toot", threshold=0.3, parent="Horn", danger=True),
        bundle.SoundLabel(name="Dog", threshold=0.3),
    ]
)
TOOT = pb.Sound(label="Toot", score=0.3, priority=pb.PRIORITY_DANGER)
BEEPS = media.beeps(4)
NOISE = np.random.default_rng(0).normal(0, 0.05, len(BEEPS)).cumsum() / 40
NOISE -= np.convolve(NOISE, np.ones(200) / 200, "same")


@pytest.mark.parametrize(
    ("options", "threshold"),
    [
        ({"labels": ["Dog"]}, 0.3),
        ({"muted": ["Vehicle"]}, 0.3),
        ({"thresholds": {"Vehicle": 1}}, 0.3),
        ({"thresholds": {"Vehicle": 0.1}}, 0.1),
        ({"thresholds": {"Horn": 0.9}}, 0.9),
        ({"muted": ["horn"]}, np.inf),
    ],
)
def test_only_its_own_name_turns_a_danger_down(options, threshold):
    thresholds = SoundLabels(MODEL, [], pb.SoundOptions(**options)).thresholds
    assert thresholds[2] == pytest.approx(threshold)


@pytest.mark.parametrize(
    "only",
    [{"labels": ["Dog"]}, {"min_score": 1}, {"types": ["caption"]}, {"muted": ["Vehicle", "Dog"]}],
)
def test_a_danger_passes_a_subscribers_filter_unless_it_is_muted(only):
    manifest = bundle.Manifest(sound=MODEL)
    assert wanted_by(pb.EventFilter(**only), manifest)(TOOT)
    assert not wanted_by(pb.EventFilter(**only | {"muted": ["Horn"]}), manifest)(TOOT)
    assert not wanted_by(pb.EventFilter(**only), manifest)(pb.Sound(label="Vehicle", score=0.5))


def dangers(client, *channels, **options):
    packets = [Packet("audio", 0, media.pcm(np.column_stack(channels)))]
    audio = AudioFormat("pcm", media.RATE, len(channels))
    events = client.stream(packets, live=False, audio=audio, **options)
    return [each.label for each in sounds(events) if each.priority == "danger"]


@pytest.mark.parametrize(
    "channels",
    [
        (BEEPS, -BEEPS),
        (NOISE + BEEPS / 3, NOISE - BEEPS / 3),
        (0 * BEEPS, BEEPS, -BEEPS, 0 * BEEPS),
        (0.6 + BEEPS / 10,),
        (BEEPS / 100,),
        (BEEPS / 50 - 0.3, -BEEPS / 50),
    ],
)
def test_an_alarm_is_heard_out_of_phase_over_an_offset_and_from_afar(client, channels):
    assert dangers(client, *channels) == ["Alarm"]


def test_a_stream_that_chooses_its_sounds_still_gets_dangers(client):
    assert dangers(client, BEEPS, sounds=SoundOptions(["Dog"])) == ["Alarm"]
    assert dangers(client, BEEPS, sounds=SoundOptions(muted=["alarm"])) == []


def test_the_glasses_do_not_cancel_an_alarm_on_its_way(client):
    frame = av.AudioFrame.from_ndarray(np.float32([BEEPS, -BEEPS]), "fltp", "stereo")
    frame.sample_rate = media.RATE
    packets = [Packet("audio", n * 0.06, p.data) for n, p in enumerate(Opus(2).packets(0, frame))]
    events = client.stream(packets, live=False, audio=AudioFormat("opus", channels=2))
    assert [each.label for each in sounds(events)] == ["Alarm"]


def test_a_live_stream_is_told_that_its_sound_has_stopped_before_its_alarm_is_closed(client):
    dark = media.jpeg(media.flat(0, 1)[0])
    frames = [Packet("video", time, dark) for time in range(4, 17)]
    packets = [*media.pcm_packets(BEEPS), *frames, Packet("audio", 17, bytes(2))]
    audio = AudioFormat("pcm", media.RATE)
    events = list(client.stream(packets, live=True, video="jpeg", audio=audio))
    lost, back = (each for each in statuses(events) if "sound" in each.code)
    assert (lost.code, back.code) == ("no_sound", "sound_back")
    assert events.index(lost) < events.index(sounds(events)[0])


@given(st.integers(1, 4000), st.integers(1, 6), st.integers(0, 99))
def test_channels_that_agree_are_left_as_they_are(samples, channels, seed):
    block = np.random.default_rng(seed).normal(0, 0.1, (samples, 1)).astype(np.float32)
    assert np.allclose(downmix(block.repeat(channels, 1)), block[:, 0], atol=1e-6)


def test_sound_without_an_offset_is_left_as_it_is():
    remover = OffsetRemover()
    assert all(remover.remove(block) is block for block in np.split(BEEPS + NOISE, 16))
