"""What a stream is told, through gRPC and real graphs."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from itertools import pairwise

import numpy as np
import pytest

from earsight import (
    AsyncClient,
    AudioFormat,
    Caption,
    EarsightError,
    Packet,
    Ready,
    Scores,
    Sound,
    SoundOptions,
)
from tests.support import media
from tests.support.running import captions, comparable, sounds, statuses

PCM = AudioFormat("pcm", media.RATE)
ALARM = np.concatenate([media.silence(2), media.beeps(3), media.silence(4)])
SCENES = media.still("chelsea", 4.5) + media.still("coffee", 4.5)


def assert_cat_then_coffee_with_alarm(events):
    assert isinstance(events[0], Ready)
    cat, coffee = captions(events)
    assert "cat" in cat.text
    assert "coffee" in coffee.text or "cup" in coffee.text
    assert (cat.start, cat.end, coffee.start, coffee.end) == pytest.approx(
        (0, 4.5, 4.5, 9), abs=0.6
    )
    [alarm] = sounds(events)
    assert (alarm.label, alarm.priority) == ("Alarm", "danger")
    assert (alarm.start, alarm.end) == pytest.approx((2, 5), abs=0.9)


@pytest.mark.parametrize("format", ["mpegts", "mp4", "webm"])
def test_container_bytes_are_captioned_and_tagged(each_client, format):
    events = list(each_client.stream([media.container(format, SCENES, ALARM)], live=False))
    assert_cat_then_coffee_with_alarm(events)
    assert [event.seq for event in events] == sorted({event.seq for event in events})
    assert {event.time for event in events} == {None}


def test_h264_and_opus_packets_on_a_wearables_own_clock(client):
    packets = media.h264_and_opus_packets(SCENES, ALARM, first_time=1.7e9)
    events = client.stream(packets, live=False, video="h264", audio=AudioFormat("opus"))
    assert_cat_then_coffee_with_alarm(list(events))


def test_jpeg_and_pcm_packets_through_the_asyncio_client(server):
    async def packets():
        both = media.jpeg_packets(SCENES) + media.pcm_packets(ALARM)
        for packet in sorted(both, key=lambda packet: packet.time):
            yield packet

    async def collect():
        async with AsyncClient(server.address) as client:
            return [e async for e in client.stream(packets(), live=False, video="jpeg", audio=PCM)]

    assert_cat_then_coffee_with_alarm(asyncio.run(collect()))


def test_a_file_gives_the_same_events_however_it_is_cut_and_whatever_else_runs(each_client):
    data = media.container("mpegts", SCENES, ALARM)

    def events(size, live=False):
        return comparable(each_client.stream(media.pieces(data, size), live=live))

    alone = events(len(data))
    with ThreadPoolExecutor() as pool:
        pool.submit(events, 5000, live=True)
        assert list(pool.map(events, [97, 4096])) == [alone, alone]


def test_live_events_come_while_the_stream_is_open_and_closing_flushes_them(each_client):
    both_told = threading.Event()
    began = datetime.now(UTC)

    def packets():
        audio = media.pcm_packets(media.beeps(60))
        for sound in audio:
            yield Packet("video", sound.time, media.jpeg(media.photo("chelsea")))
            yield sound
            if both_told.wait(0.5):
                return
        raise AssertionError("nothing was told while the stream was open")

    events = []
    for event in each_client.stream(packets(), live=True, video="jpeg", audio=PCM, name="door"):
        events.append(event)
        if {Caption, Sound} <= {type(each) for each in events}:
            both_told.set()
    assert len(captions(events)) == len(sounds(events)) == 1
    assert {event.stream for event in events} == {"door"}
    assert all(abs((event.time - began).total_seconds()) < 5 for event in events)


def test_a_live_client_that_sends_too_fast_loses_video_but_no_alert(client, server):
    dropped = server.metric("drops_total", reason="stale_step")
    frames = [media.photo(name) for name in ("chelsea", "coffee", "rocket")] * 200
    packets = sorted(media.jpeg_packets(frames) + media.pcm_packets(ALARM), key=lambda p: p.time)
    events = list(client.stream(packets, live=True, video="jpeg", audio=PCM))
    assert [sound.label for sound in sounds(events)] == ["Alarm"]
    assert server.metric("drops_total", reason="stale_step") > dropped


def test_a_still_view_is_told_once_and_costs_one_look(client, server):
    looks = server.metric("stage_items_total", stage="appearance")
    rng = np.random.default_rng(0)
    noisy = [
        (f + rng.normal(0, 3, f.shape)).clip(0, 255).astype("u1") for f in media.still("rocket", 1)
    ]
    [caption] = captions(client.stream(media.jpeg_packets(noisy * 90), live=False, video="jpeg"))
    assert caption.end == pytest.approx(90, abs=0.6)
    assert server.metric("stage_items_total", stage="appearance") == looks + 1


def test_a_view_that_comes_back_is_told_again_without_the_captioner(client, server):
    asked = server.metric("stage_items_total", stage="caption")
    told = captions(client.stream(media.jpeg_packets(SCENES * 2), live=False, video="jpeg"))
    assert [caption.text for caption in told[2:]] == [caption.text for caption in told[:2]]
    assert server.metric("stage_items_total", stage="caption") == asked + 2


def test_the_stock_captioner_is_served_beside_the_adapted_one(full_client):
    def text(captioner):
        frame = media.jpeg_packets(SCENES[:1])
        return captions(full_client.stream(frame, live=False, video="jpeg", captioner=captioner))[
            0
        ].text

    adapted, stock = text("vlm"), text("vlm-stock")
    assert adapted != stock
    assert "cat" in adapted
    assert "cat" in stock


@pytest.mark.parametrize("seconds", [0.2, 10])
def test_a_black_video_gives_a_status_and_no_caption(client, seconds):
    _, *events = client.stream([media.container("mp4", media.flat(0, seconds))], live=False)
    assert [(event.code, event.start) for event in events] == [("too_dark", 0)]


def test_covering_the_lens_ends_the_event_and_uncovering_it_opens_another(each_client):
    frames = media.still("chelsea", 4) + media.flat(120, 4) + media.still("coffee", 4)
    events = list(each_client.stream(media.jpeg_packets(frames), live=False, video="jpeg"))
    assert [(e.code, e.start) for e in statuses(events)] == [("covered", 4), ("clear", 8)]
    cat, coffee = captions(events)
    assert (cat.end, coffee.start) == pytest.approx((4, 8), abs=0.5)


def test_a_walkers_view_is_captioned_as_it_changes_but_not_too_often(full_client):
    names = ("chelsea", "coffee", "astronaut", "rocket", "camera", "coins", "chelsea")
    strip, rng = np.hstack([media.photo(name) for name in names]), np.random.default_rng(0)
    frames = [
        strip[top : top + 216, left : left + 288]
        for x in np.linspace(10, strip.shape[1] - 300, 30 * media.FPS)
        for top, left in [(rng.integers(24), int(x + rng.integers(-10, 10)))]
    ]
    events = full_client.stream([media.container("mpegts", frames)], live=False)
    opened = [event for event in events if isinstance(event, Caption) and not event.final]
    assert len(opened) >= 5
    assert all(b.start - a.start >= 3 and b.end - a.end >= 3 for a, b in pairwise(opened))


@pytest.mark.parametrize(
    ("slope", "level", "minutes"),
    [(0, 0, 10), (0, 0.1, 2), pytest.param(0.5, 0.02, 10, marks=pytest.mark.slow), (1, 0.2, 2)],
)
def test_silence_and_steady_noise_raise_nothing(client, slope, level, minutes):
    spectrum = np.fft.rfft(np.random.default_rng(1).standard_normal(minutes * 60 * media.RATE))
    noise = np.fft.irfft(spectrum / np.maximum(np.linspace(0, 8000, len(spectrum)), 20) ** slope)
    packets = media.pcm_packets((noise * level / noise.std()).clip(-1, 1))
    assert [type(event) for event in client.stream(packets, live=False, audio=PCM)] == [Ready]


@pytest.mark.parametrize("pitch", [440, 900, 1000, 1250])
def test_a_test_tone_is_no_siren(client, pitch):
    tone = 0.3 * np.sin(2 * np.pi * pitch * np.arange(20 * media.RATE) / media.RATE)
    assert sounds(client.stream(media.pcm_packets(tone), live=False, audio=PCM)) == []


def test_a_sound_ends_when_its_track_stops_though_the_video_goes_on(client):
    frame = media.jpeg(media.flat(0, 1)[0])
    ended = threading.Event()

    def packets():
        yield from media.pcm_packets(media.beeps(3))
        yield from (Packet("video", second, frame) for second in range(3, 20))
        assert ended.wait(30)

    for event in client.stream(packets(), live=False, video="jpeg", audio=PCM):
        if isinstance(event, Sound) and event.final:
            ended.set()


def test_a_client_tunes_what_it_hears(client):
    def heard(**options):
        packets = media.pcm_packets(ALARM)
        return list(client.stream(packets, live=False, audio=PCM, sounds=SoundOptions(**options)))

    events = heard(labels=["dog"], top_scores=3)
    raw = [event for event in events if isinstance(event, Scores)]
    assert [sound.label for sound in sounds(events)] == ["Alarm"]  # No list leaves a danger out.
    assert [(each.start, each.scores) for each in raw[:2]] == [(0, {}), (0.25, {})]
    assert (len(raw), len(raw[16].scores), next(iter(raw[16].scores))) == (36, 3, "Alarm")
    eager = heard(thresholds={"Dog": 1e-12}, labels=["Dog"], muted=["Alarm"])
    assert [sound.label for sound in sounds(eager)] == ["Dog"]
    with pytest.raises(EarsightError, match="did you mean 'Siren'"):
        heard(labels=["sirren"])


def test_an_alarm_is_heard_at_a_cameras_8_khz(client):
    packets = media.pcm_packets(media.beeps(4, 8000), 8000)
    events = client.stream(packets, live=False, audio=AudioFormat("pcm", 8000))
    assert [sound.label for sound in sounds(events)] == ["Alarm"]
