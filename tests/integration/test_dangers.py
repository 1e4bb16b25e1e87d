"""No filter, wiring or level hides a danger."""

import av
import numpy as np
import pytest

from earsight import AudioFormat, Packet, SoundOptions
from earsight.glasses.encoders import OpusEncoder
from tests.support import media
from tests.support.alarms import TIMES, temporal_four, temporal_three
from tests.support.running import sounds, statuses

BEEPS, NOISE = media.beeps(4), media.rumble(4)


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


@pytest.mark.parametrize("gain", [1, 0.03])
@pytest.mark.parametrize("hertz", [520, 3100])
@pytest.mark.parametrize("pattern", [temporal_three, temporal_four])
def test_a_standard_alarm_is_told_within_its_first_beeps(client, pattern, hertz, gain):
    onset = 1.1
    sound = np.concatenate([media.silence(onset), gain * pattern(hertz)])
    sound += np.random.default_rng(0).normal(0, 0.001, len(sound))
    audio = AudioFormat("pcm", media.RATE)
    events = client.stream(media.pcm_packets(sound), live=False, audio=audio)
    first = next(each for each in events if getattr(each, "priority", "") == "danger")
    assert (first.label, first.final) == ("Alarm", False)
    assert first.end - onset <= 1.2


@pytest.mark.parametrize(("hertz", "seconds"), [(2048, 0.3), (1000, 2), (3100, 0.06)])
def test_an_ovens_beep_a_test_tone_and_a_pip_are_no_danger(client, hertz, seconds):
    beep = 0.3 * np.sin(2 * np.pi * hertz * TIMES) * (np.abs(TIMES - 2) < seconds / 2)
    assert dangers(client, beep + NOISE / 10) == []


def test_a_stream_that_chooses_its_sounds_still_gets_dangers(client):
    assert dangers(client, BEEPS, sounds=SoundOptions(["Dog"])) == ["Alarm"]
    assert dangers(client, BEEPS, sounds=SoundOptions(muted=["alarm"])) == []


def test_the_glasses_do_not_cancel_an_alarm_on_its_way(client):
    frame = av.AudioFrame.from_ndarray(np.float32([BEEPS, -BEEPS]), "fltp", "stereo")
    frame.sample_rate = media.RATE
    packets = [
        Packet("audio", n * 0.06, p.data) for n, p in enumerate(OpusEncoder(2).packets(0, frame))
    ]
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
