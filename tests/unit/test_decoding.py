"""From bytes to frames with times, and from those to steps and windows."""

import io
from itertools import pairwise
from pathlib import Path

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from earsight.sources.remux import remux
from earsight_protos.bundle_pb2 import Features
from earsight_server.errors import BadSetup
from earsight_server.inference.features import CLIP_FRAMES, STEP_SECONDS
from earsight_server.media.audio import MonoResampler, Windows
from earsight_server.media.clock import MediaClock
from earsight_server.media.decode import MediaDecoder, hardware_decoder
from earsight_server.media.picture import Picture
from earsight_server.pipeline.video.steps import StepSampler
from tests.support import media


def as_watch_sends(data):
    chunks = remux(av.open(io.BytesIO(data)), live=False, paced=False)
    return list(MediaDecoder().container(io.BytesIO(b"".join(chunks))))


stamps = st.none() | st.floats(-1e6, 1e6)


@given(st.lists(st.tuples(st.sampled_from(["video", "audio"]), stamps), min_size=1))
def test_any_timestamps_start_at_zero_and_never_run_backwards(frames):
    clock = MediaClock(max_gap=10)
    placed = [(kind, clock.place(kind, stamp, 0.04)) for kind, stamp in frames]
    assert placed[0][1] == 0
    for track in ("video", "audio"):
        times = [time for kind, time in placed if kind == track]
        assert times == sorted(times)
    assert max(time for _, time in placed) <= 10.04 * len(frames)


@pytest.mark.parametrize("leap", [-(2**33) / 90_000, -3, 5000])
def test_tracks_stay_aligned_across_a_leap(leap):
    clock = MediaClock(max_gap=10)
    for number in range(100):
        stamp = 95_000 + number / 10 + leap * (number >= 50)
        video, audio = clock.place("video", stamp, 0.1), clock.place("audio", stamp + 0.05, 0.1)
        assert (video, audio) == pytest.approx((number / 10, number / 10 + 0.05), abs=1e-6)


@given(st.lists(st.floats(0.001, 3), max_size=40))
def test_steps_come_evenly_at_any_frame_rate(gaps):
    picture = Picture(av.VideoFrame.from_ndarray(media.photo("coffee")))
    sampler, times = StepSampler(8, 4), np.cumsum([0, *gaps])
    steps = [step for time in times for step in sampler.add(time, picture)]
    assert [step.time for step in steps] == [i * STEP_SECONDS for i in range(len(steps))]
    assert abs(times[-1] - steps[-1].time) < STEP_SECONDS
    assert {len(step.clip) for step in steps} == {CLIP_FRAMES}


@pytest.mark.parametrize("motion", [None, {"size": 8, "frames_per_step": 4}])
def test_a_step_shows_the_frame_of_its_own_time(motion):
    frame = av.VideoFrame.from_ndarray(media.photo("coffee"))
    pictures = [Picture(frame) for _ in range(17)]
    sampler = StepSampler.of(Features(step=0.5, motion=motion))
    steps = [step for i, each in enumerate(pictures) for step in sampler.add(i / 8, each)]
    assert [step.picture for step in steps] == pictures[::4]


def test_frames_between_steps_are_scaled_only_when_the_view_changes():
    cat, coffee = (av.VideoFrame.from_ndarray(media.photo(name)) for name in ("chelsea", "coffee"))
    pictures = [Picture(frame) for frame in [cat] * 7 + [coffee] * 2]
    sampler = StepSampler(8, 4)
    *_, step = (step for i, each in enumerate(pictures) for step in sampler.add(i / 8, each))
    assert [bool(each._sizes) for each in pictures] == [True, False, False, False, *[True] * 5]
    assert np.array_equal(step.clip[-9:], [each.rgb(8) for each in pictures])


@pytest.mark.parametrize("kind", ["cuda", "abacus"])
@pytest.mark.skipif(Path("/dev/nvidiactl").exists(), reason="needs a machine without a GPU")
def test_hardware_decoding_is_refused_where_there_is_none(kind):
    with pytest.raises(BadSetup, match=f"hardware_decoding = '{kind}'"):
        hardware_decoder(kind)


@given(st.lists(st.integers(0, 100)))
def test_windows_do_not_depend_on_how_samples_arrive(cuts):
    samples, windows = np.arange(1, 101, dtype=np.float32), Windows(20, 8)
    found = [w for piece in np.split(samples, sorted(cuts)) for _, w in windows.add(piece)]
    found += [window for _, window in windows.flush()]
    padded = np.pad(samples, (12, 4))
    assert np.array_equal(found, [padded[start : start + 20] for start in range(0, 97, 8)])


def test_audio_goes_on_through_a_change_of_format_and_a_gap():
    track, heard = MonoResampler(), []
    for time, rate, layout, channels in ((0, 8000, "mono", 1), (3, 48_000, "stereo", 2)):
        tone = 0.5 * np.cos(2 * np.pi * 1000 * np.arange(rate) / rate)  # At a peak each 0.5 s.
        frame = av.AudioFrame.from_ndarray(np.tile(tone, (channels, 1)).astype("f"), "fltp", layout)
        frame.sample_rate = rate
        heard += track.add(time, frame)
    samples = np.concatenate([*heard, *track.flush()])
    assert len(samples) == 64_000
    assert samples[[8000, 32_000, 56_000]] == pytest.approx([0.5, 0, 0.5], abs=0.01)


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("turns", range(4))
def test_pictures_are_turned_upright(turns, mirrored):
    upright = media.photo("astronaut")
    stored = np.rot90(upright[:, ::-1] if mirrored else upright, -turns)
    data = media.container("mov", [stored], rotation=(90 * turns, mirrored))
    [(_, _, frame)] = as_watch_sends(data)
    wanted = Picture(av.VideoFrame.from_ndarray(upright)).rgb(32)
    assert np.abs(Picture(frame).rgb(32).astype(int) - wanted).mean() < 6


def test_a_trimmed_mp4_keeps_the_times_that_a_player_shows():
    data = media.container("mov", media.still("coffee", 3), media.beeps(3), trim=0.75)
    ends = {type(frame): time + duration for time, duration, frame in as_watch_sends(data)}
    assert list(ends.values()) == pytest.approx([2.25, 2.25], abs=0.1)


def test_decoding_resumes_after_damage():
    data = bytearray(media.container("mpegts", media.still("coffee", 6), media.beeps(6)))
    middle = len(data) // 2
    data[middle : middle + 9000] = np.random.default_rng(0).bytes(9000)
    frames = MediaDecoder().container(io.BytesIO(data))
    times = [time for time, _, frame in frames if isinstance(frame, av.VideoFrame)]
    assert times[-1] == pytest.approx(6, abs=0.3)
    assert all(a <= b for a, b in pairwise(times))
