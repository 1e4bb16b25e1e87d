"""A still camera's packets, held or decoded, with real codecs."""

import io
import threading
from functools import cache
from types import SimpleNamespace

import av
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from earsight_protos.media.feeds import FeedError
from earsight_server.media.decode import MediaDecoder
from earsight_server.media.framing import Framing
from earsight_server.media.still_view import StillView
from tests.support import oddities

FPS, SECONDS, WIDTH, HEIGHT = 10, 12, 256, 144
CAMERA = {"preset": "ultrafast", "tune": "zerolatency", "sc_threshold": "0", "threads": "1"}
HEVC = {**CAMERA, "x265-params": "log-level=none:scenecut=0:pools=none"}
del HEVC["sc_threshold"]


@cache
def backdrops():
    view, rng = oddities.frame("coffee", WIDTH, HEIGHT).to_ndarray(), np.random.default_rng(0)
    return [(view + rng.normal(0, 3, view.shape)).clip(0, 255).astype("u1") for _ in range(7)]


def filmed(visit=(), side=10, fade=1, gop=2 * FPS, codec="libx264", options=CAMERA):
    """At a fixed bit rate. A blue square shows in the frames of `visit`, after `fade` of them."""
    frames = []
    for number in range(SECONDS * FPS):
        pixels = backdrops()[number % 7].copy()
        if number in visit:
            share, part = min((number - visit[0] + 1) / fade, 1), pixels[40:, 40:][:side, :side]
            part[:] = (1 - share) * part + share * np.array([0, 0, 255])
        frames.append(av.VideoFrame.from_ndarray(pixels))
    times, rate = np.arange(len(frames)) / FPS, {"bit_rate": 400_000, "framerate": FPS}
    return oddities.video(frames, times, codec, options=options, gop_size=gop, **rate)


def played(data, view, on_packet=lambda number: None):
    """For each frame's number: its pixels, and how many packets later than its own it came."""
    told, arrived = {}, -1
    with av.open(io.BytesIO(data)) as file:

        def demux(streams):
            nonlocal arrived
            for arrived, packet in enumerate(file.demux(streams)):
                on_packet(arrived)
                yield packet

        camera = SimpleNamespace(format=file.format, streams=file.streams, demux=demux)
        try:
            for time, _, frame in MediaDecoder(live=True, still_view=view).opened(camera):
                number = round(time * FPS)
                assert number not in told
                told[number] = frame.to_ndarray().tobytes(), arrived - number
        except FeedError:
            pass
    return told


def left_out(data, view=None):
    """Also checks that what does come is exact, and at most a second from the last and its time."""
    told, whole = played(data, view or StillView()), played(data, None)
    assert all(told[n][0] == whole[n][0] and told[n][1] - whole[n][1] < FPS for n in told)
    assert np.diff(list(told)).max() <= FPS
    return sorted(whole.keys() - told.keys())


@pytest.mark.parametrize(("codec", "options"), [("libx264", CAMERA), ("libx265", HEVC)])
def test_the_last_second_before_a_keyframe_is_left_out(codec, options):
    assert left_out(filmed(codec=codec, options=options))[-9:] == list(range(91, 100))


def test_with_a_keyframe_each_second_nothing_else_is_decoded():
    assert left_out(filmed(gop=FPS))[-18:] == [*range(91, 100), *range(101, 110)]


@settings(max_examples=10, deadline=None, derandomize=True)
@given(st.integers(70, 105), st.sampled_from([7, 10, 23, 40]), st.sampled_from([8, 60]))
def test_no_frame_of_a_newcomer_is_lost(first, gop, side):
    missing = left_out(filmed(range(first, 200), side, gop=gop))
    assert not [number for number in missing if first <= number < first + 3 * FPS]


def test_a_slow_change_adds_up():
    assert set(left_out(filmed())) - set(left_out(filmed(range(60, 200), fade=400)))


def test_a_large_newcomer_is_seen_at_once_however_briefly():
    told = played(filmed(range(94, 96), 90, options=CAMERA | {"crf": "26"}), StillView())
    assert told[93][1] > 0
    assert told[94][1] == 0


def test_a_change_under_a_mask_wakes_nothing():
    masked = Framing(masks=(((0, 0), (0.3, 0), (0.3, 0.5), (0, 0.5)),))
    assert 95 in left_out(filmed(range(85, 200)), StillView(masked))


@pytest.mark.parametrize(
    "video",
    [
        {"options": {"preset": "veryfast", "bf": "2", "threads": "1"}},
        {"options": CAMERA | {"intra-refresh": "1"}},
        {"gop": 5 * FPS},
    ],
    ids=["reordered", "refreshed in stripes", "long between keyframes"],
)
def test_video_that_could_not_be_caught_up_with_is_decoded_whole(video):
    assert left_out(filmed(**video)) == []


def test_a_question_waits_for_the_present_frame():
    view = StillView()
    asking = threading.Thread(target=view.await_present)

    def ask(number):
        if number == 95:
            asking.start()
            asking.join(0.05)
            assert asking.is_alive()
        elif number == 96:
            asking.join(0.5)
            assert not asking.is_alive()

    told = played(filmed(), view, ask)
    assert [told[number][1] for number in range(93, 98)] == [2, 1, 0, 0, 0]


def test_held_frames_are_seen_when_the_camera_is_cut_off():
    def cut(number):
        if number == 96:
            raise FeedError(OSError())

    told = played(filmed(), StillView(), cut)
    assert [told[number][1] for number in (94, 95)] == [2, 1]
