"""Media as real devices write it, through the client's own reading of it and a remote server."""

import io
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import av
import numpy as np
import pytest

from earsight import Caption, Packet
from earsight.sources.opening import open_media
from earsight.sources.remux import remux
from earsight_server.media.decode import MediaDecoder
from earsight_server.media.picture import Picture
from tests.support import disturbances, media, oddities
from tests.support.running import captions, sounds

SCENES = media.still("chelsea", 4) + media.still("coffee", 4)
ALARM = np.concatenate([media.silence(5), media.beeps(2), media.silence(1)])
BROADCAST = media.container("mpegts", SCENES, ALARM, camera=True)


@pytest.fixture
def told(client, tmp_path):
    def watch(data, **options):
        (tmp_path / "media").write_bytes(data)
        return list(client.watch(tmp_path / "media", **options))

    return watch


@pytest.fixture(params=["as it is", "rewrapped"])
def sent(request, client, told):
    """A camera's stream is rewrapped on its way, and a file in MPEG-TS is not."""

    def rewrapped(data):
        chunks = remux(av.open(io.BytesIO(data)), live=True, paced=False)
        return list(client.stream(chunks, live=False))

    return told if request.param == "as it is" else rewrapped


def assert_cat_then_coffee(events, change=4):
    cat, coffee = captions(events)
    assert ("cat" in cat.text, "coffee" in coffee.text or "cup" in coffee.text) == (True, True)
    assert coffee.start == pytest.approx(change, abs=0.6)


class Metered(io.BytesIO):
    """Gives a stream in the pieces in which it would arrive."""

    def read(self, size):
        return super().read(min(size, 188))

    def seekable(self):
        return False


def test_the_first_frame_of_live_mpegts_needs_under_half_a_second_of_it():
    with av.open(io.BytesIO(BROADCAST)) as source:
        packets = [packet for packet in source.demux(video=0) if packet.size]
    half_a_second = packets[media.FPS // 2].pos
    arriving = Metered(BROADCAST)
    next(
        f for _, _, f in MediaDecoder(live=True).container(arriving) if isinstance(f, av.VideoFrame)
    )
    assert arriving.tell() < half_a_second

    done = threading.Event()

    class Camera(BaseHTTPRequestHandler):
        def do_GET(self):
            self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n" + BROADCAST[:half_a_second])
            self.server.had_to_end = not done.wait(5)

    with HTTPServer(("127.0.0.1", 0), Camera) as camera:
        serving = threading.Thread(target=camera.handle_request)
        serving.start()
        feed, endless = open_media(f"http://127.0.0.1:{camera.server_port}/live")
        with feed:
            done.set()
        serving.join()
    assert endless
    assert not camera.had_to_end


@pytest.mark.parametrize("kind", disturbances.KINDS)
def test_a_view_where_nothing_happens_is_told_once_and_cheaply_until_someone_comes(
    full_client, full_server, kind
):
    *quiet, last = disturbances.KINDS[kind](media.photo("coffee"), 140)
    visited = last.copy()
    visited[40:, 100:260] = media.photo("astronaut")[:200, 60:220]
    looks = full_server.metric("stage_items_total", stage="appearance")
    frames = (Packet("video", i / 2, media.jpeg(f)) for i, f in enumerate(quiet + [visited] * 8))
    _, *events = full_client.stream(frames, live=False, video="jpeg")
    assert [e.start for e in events if not e.final] == pytest.approx([0, 69.5], abs=1)
    assert full_server.metric("stage_items_total", stage="appearance") - looks < 50


def test_joined_between_keyframes(sent):
    late = oddities.restamped(BROADCAST, float, keep=lambda _, seconds: seconds > 0.3)
    assert_cat_then_coffee(sent(late), change=3.7)


def test_joined_long_before_the_next_keyframe(sent):
    frames, options = [oddities.frame("chelsea") for _ in range(96)], {"sc_threshold": "0"}
    data = oddities.video(frames, np.arange(96) / 8, format="mpegts", options=options, gop_size=80)
    [caption] = captions(sent(oddities.restamped(data, float, keep=lambda _, at: at > 1)))
    assert "cat" in caption.text


def test_damage_is_counted_and_the_rest_is_described(told, server):
    counted, data = server.metric("drops_total", reason="damaged_packet"), bytearray(BROADCAST)
    data[len(data) // 4 : len(data) // 4 + 600] = np.random.default_rng(0).bytes(600)
    events = told(data)
    assert ("coffee" in captions(events)[-1].text, len(sounds(events))) == (True, 1)
    assert server.metric("drops_total", reason="damaged_packet") > counted


@pytest.mark.parametrize("format", ["mpegts", "mp4", "webm"])
def test_a_cut_off_file_is_described_as_far_as_it_goes(told, format):
    data = media.container(format, SCENES, ALARM)
    assert "cat" in captions(told(data[: len(data) // 2]))[0].text


STAMPS = {
    "start late": lambda t: t + 40_000,
    "wrap": lambda t: t + 2**33 / 90_000 - 3,
    "step back": lambda t: t + 100 - 50 * (t > 2),
    "jump": lambda t: t + 5000 * (t > 2),
}


@pytest.mark.parametrize("fault", STAMPS)
def test_timestamps_that_misbehave_leave_sound_and_video_aligned(sent, fault):
    events = sent(oddities.restamped(BROADCAST, STAMPS[fault]))
    assert_cat_then_coffee(events)
    assert captions(events)[0].start == 0
    assert [sound.start for sound in sounds(events)] == pytest.approx([5], abs=0.5)


def test_video_without_timestamps(told):
    frames = [oddities.frame(name) for name in ["chelsea"] * 100 + ["coffee"] * 100]
    data = oddities.video(frames, np.arange(200) / 25, format="h264", framerate=25)
    assert_cat_then_coffee(told(data))


def test_the_size_of_the_picture_changes_on_the_way(sent):
    parts = [
        oddities.video([oddities.frame(*each) for _ in range(32)], times, format="mpegts")
        for each, times in (
            (("chelsea", 320, 240), np.arange(32) / 8),
            (("coffee", 640, 360), np.arange(32, 64) / 8),
        )
    ]
    assert_cat_then_coffee(sent(b"".join(parts)))


def test_the_rate_and_channels_of_the_sound_change_on_the_way(sent):
    before = oddities.sound(np.zeros(3 * 16_000), 16_000, "mono")
    [alarm] = sounds(sent(before + oddities.sound(media.beeps(3, 48_000), 48_000, "stereo")))
    assert (alarm.label, alarm.start) == ("Alarm", pytest.approx(3, abs=0.6))


@pytest.mark.parametrize(("turns", "mirror"), [(0, False), (1, True), (2, False), (3, False)])
def test_a_setting_overrides_the_metadatas_turn(client, told, turns, mirror):
    def text(pixels, **options):
        return captions(told(media.container("mov", [pixels], rotation=wrong), **options))[0].text

    upright, wrong = media.photo("astronaut"), None
    wanted, wrong = text(upright), (90, False)
    stored = np.rot90(upright[:, ::-1] if mirror else upright, turns)
    assert text(stored, rotate=90 * turns, mirror=mirror).split()[:3] == wanted.split()[:3]


def odd_copy(kind):
    names, times = ["chelsea"] * 8 + ["coffee"] * 8, np.arange(16) / 2
    if kind in ("pq", "hlg"):
        transfer = getattr(oddities, kind.upper())
        frames = [oddities.hdr_frame(name, transfer) for name in names]
        tags = {"color_trc": transfer, "color_primaries": 9, "colorspace": 9}
        return oddities.video(frames, times, pix_fmt="yuv420p10le", **tags)
    if kind == "slow":
        names, times = ["chelsea", "coffee", "coffee"], [0, 4, 8]
    if kind == "variable":
        times = [0, 0.03, 0.06, 1.9, 2, 2.01, 3.5, 3.9, 4, 4.02, 4.04, 6, 6.5, 7, 7.1, 8]
    size = {"non-square": (160, 240), "odd": (321, 239)}.get(kind, ())
    settings = {
        "non-square": {"sample_aspect_ratio": 2},
        "odd": {"pix_fmt": "yuv444p"},
        "10-bit": {"pix_fmt": "yuv420p10le"},
    }
    frames = [oddities.frame(name, *size) for name in names]
    return oddities.video(frames, times, **settings.get(kind, {}))


@pytest.mark.parametrize("kind", ["non-square", "odd", "10-bit", "pq", "hlg", "variable", "slow"])
def test_an_odd_copy_is_told_as_a_plain_one(told, kind):
    data = odd_copy(kind)
    assert_cat_then_coffee(told(data))
    _, _, first = next(MediaDecoder().container(io.BytesIO(data)))
    plain = Picture(oddities.frame("chelsea")).rgb(64).astype(int)
    assert np.abs(Picture(first).rgb(64) - plain).mean() < 4


TRACKS = {
    "no audio": (lambda: media.container("mov", SCENES), 2, 0),
    "no video": (lambda: media.container("mov", samples=ALARM), 0, 1),
    "audio first": (lambda: media.container("mov", SCENES, ALARM, sound_first=True), 2, 1),
    "cover art": (lambda: oddities.sound(ALARM, media.RATE, "mono", "mp3", "mp3", True), 0, 1),
    "short video": (lambda: media.container("mov", SCENES[:16], ALARM), 1, 1),
    "short audio": (lambda: media.container("mov", SCENES, media.beeps(2)), 2, 1),
}


@pytest.mark.parametrize("kind", TRACKS)
def test_whatever_tracks_there_are_are_served_from_an_mp4_with_its_index_last(told, kind):
    make, *wanted = TRACKS[kind]
    events = told(make())
    assert [len(captions(events)), len(sounds(events))] == wanted
    assert any(isinstance(event, Caption) for event in events) == bool(wanted[0])
