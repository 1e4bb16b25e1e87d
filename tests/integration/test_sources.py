"""Images, files, pipes and devices, from how the client opens them to what the server decodes."""

import io
import os
import signal
import subprocess
import sys
import threading
import time
import wave
from contextlib import closing, suppress
from ctypes.util import find_library
from itertools import islice
from types import SimpleNamespace

import av
import av.device
import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

from earsight import EarsightError
from earsight.sources.opening import open_media, open_source
from earsight_protos.media.chunks import ChunkReader
from earsight_protos.media.devices import microphone_device
from earsight_server.config.cameras import CameraSettings
from earsight_server.errors import BadInput
from earsight_server.media.decode import MediaDecoder
from earsight_server.media.picture import Picture
from earsight_server.media.stills import still
from earsight_server.pipeline.view import View
from tests.support import media, oddities

CAT, COFFEE = (Image.fromarray(media.photo(name)) for name in ("chelsea", "coffee"))


def decoded(source, count=None):
    with closing(source.chunks):
        return list(islice(MediaDecoder().container(ChunkReader(source.chunks)), count))


def from_file(data, folder, realtime=False):
    (folder / "input").write_bytes(data)
    return decoded(open_source(folder / "input", realtime))


def from_pipe(data, folder, realtime=False):
    def write():
        with suppress(BrokenPipeError):
            (folder / "pipe").write_bytes(data)

    os.mkfifo(folder / "pipe")
    threading.Thread(target=write, daemon=True).start()
    return decoded(open_source(folder / "pipe", realtime))


@pytest.fixture(params=[from_file, from_pipe])
def sent(request, tmp_path):
    return lambda data, **options: request.param(data, tmp_path, **options)


@pytest.fixture(params=["still", "file", "pipe"])
def picture_of(request, tmp_path):
    def picture(data):
        if request.param == "still":
            return still(data)
        [only] = (from_file if request.param == "file" else from_pipe)(data, tmp_path)
        return Picture(only.frame)

    return picture


def saved(image, format, **options):
    image.save(file := io.BytesIO(), format, **options)
    return file.getvalue()


def difference(picture, image):
    wanted = Picture(av.VideoFrame.from_image(image.convert("RGB"))).rgb(64)
    return np.abs(picture.rgb(64).astype(int) - wanted).mean()


def turned(format):
    exif = Image.Exif()
    exif[274] = 6
    return saved(CAT.rotate(90, expand=True), format, exif=exif)


GREY = CAT.convert("L").point(lambda level: min(255, 2 * level))
IMAGES = {
    **{name: (lambda name=name: saved(CAT, name)) for name in ("GIF", "BMP", "TIFF", "AVIF")},
    **{f"turned {name}": (lambda name=name: turned(name)) for name in ("JPEG", "PNG", "WEBP")},
    "turned TIFF": lambda: turned("TIFF"),
    "turned AVIF": lambda: turned("AVIF"),
    "heic in tiles": lambda: oddities.tiled_heic(media.photo("chelsea")),
    "cmyk": lambda: saved(CAT.convert("CMYK"), "JPEG"),
    "with a depth map": lambda: saved(CAT, "MPO", save_all=True, append_images=[COFFEE]),
    "cut short": lambda: saved(CAT, "JPEG")[:-20],
    "grey png": lambda: saved(Image.fromarray(np.array(GREY, np.uint16) * 257), "PNG"),
    "grey tiff": lambda: saved(Image.fromarray((np.array(GREY, "u2") * 16).astype(">u2")), "TIFF"),
}


@pytest.mark.parametrize("kind", IMAGES)
def test_an_image_is_seen_whole_and_upright(picture_of, kind):
    assert difference(picture_of(IMAGES[kind]()), GREY if "grey" in kind else CAT) < 4


@pytest.mark.parametrize("inks", [["white"], ["black"], ["yellow"], ["white", "black"]])
@pytest.mark.parametrize("format", ["PNG", "GIF"])
def test_print_on_nothing_stands_out(picture_of, format, inks):
    image = Image.new("RGBA", (400, 200), (255, 255, 255, 0))
    for line, ink in enumerate(inks):
        ImageDraw.Draw(image).text((20, 90 * line), "Fire exit", ink, ImageFont.load_default(90))
    picture = picture_of(saved(image, format))
    assert View.of(picture).condition == "clear"
    grey = picture.rgb(200).mean(2)
    for line in range(len(inks)):
        assert np.ptp(grey[90 * line + 10 : 90 * line + 90]) > 80


@pytest.mark.parametrize("format", ["WEBP", "GIF", "PNG", "AVIF"])
def test_an_animation_is_played_and_its_first_frame_is_its_still(sent, format):
    data = saved(CAT, format, save_all=True, append_images=[COFFEE], duration=[3000, 2000])
    cat, coffee, last = sent(data)
    assert (cat.time, coffee.time, last.time) == pytest.approx((0, 3, 5), abs=0.05)
    assert difference(Picture(coffee.frame), COFFEE) < 4
    assert difference(still(data), CAT) < 4


@pytest.mark.parametrize("side", [9000, 12_000, 60_000])
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_huge_image_is_refused_by_its_header(picture_of, side):
    data = bytearray(saved(CAT, "BMP"))
    data[18:26] = 2 * side.to_bytes(4, "little")
    with pytest.raises((BadInput, EarsightError), match="at most 64 megapixels"):
        picture_of(bytes(data))


def test_a_damaged_image_is_called_so(picture_of):
    with pytest.raises((BadInput, EarsightError), match="damaged"):
        picture_of(saved(CAT, "PNG")[:5000])


def test_images_need_no_numpy(tmp_path):
    (tmp_path / "a.gif").write_bytes(saved(CAT, "GIF"))
    script = (
        "import sys; sys.modules['numpy'] = None; "
        "from earsight.sources.opening import open_source; "
        "assert b''.join(open_source(sys.argv[1]).chunks)"
    )
    subprocess.run([sys.executable, "-c", script, tmp_path / "a.gif"], check=True)


VIDEOS = {
    "h264": ("libx264", {}),
    "hevc": ("libx265", {"options": {"x265-params": "log-level=none"}}),
    "mjpeg": ("mjpeg", {"pix_fmt": "yuvj420p"}),
    "avi": ("mpeg4", {}),
    "asf": ("wmv2", {}),
    "mpeg": ("libx264", {}),
    "flv": ("flv", {}),
    "ivf": ("libvpx", {}),
}


@pytest.mark.parametrize("format", VIDEOS)
def test_a_pipe_gives_what_the_file_gives(tmp_path, format):
    codec, settings = VIDEOS[format]
    frames = [oddities.frame("chelsea", 64, 64) for _ in range(12)]
    data = oddities.video(frames, np.arange(12) / 25, codec, format, framerate=25, **settings)
    times = [each.time for each in from_pipe(data, tmp_path)]
    assert len(times) == 12
    assert times == pytest.approx([each.time for each in from_file(data, tmp_path)], abs=0.05)


def loudest(frames):
    return max(np.abs(each.frame.to_ndarray()).max() for each in frames)


@pytest.mark.parametrize("realtime", [False, True])
@pytest.mark.parametrize("format", ["mp4", "matroska"])
def test_the_default_track_is_the_one_that_is_sent(sent, format, realtime):
    data = oddities.tracks([media.silence(0.3), media.beeps(0.3)], format, default=1)
    assert loudest(sent(data, realtime=realtime)) > 0.2


@pytest.mark.parametrize("channels", [2, 6, 9])
def test_sound_that_is_coded_again_keeps_its_channels(sent, channels):
    samples = np.outer(media.beeps(0.3), [(-1) ** each for each in range(channels)])
    with wave.open(file := io.BytesIO(), "wb") as output:
        output.setparams((channels, 4, media.RATE, 0, "NONE", ""))
        output.writeframes((samples * 2**31).astype("<i4").tobytes())
    frames = sent(file.getvalue())
    assert {each.frame.layout.nb_channels for each in frames} == {channels}
    assert loudest(frames) > 0.2 * 2**15


needs_alsa = pytest.mark.skipif(not find_library("asound"), reason="needs ALSA")


@needs_alsa
def test_an_alsa_device_gives_sound_at_its_own_pace():
    began = time.monotonic()
    last = decoded(open_source("alsa:null"), 15)[-1]
    assert 0.5 < last.time < time.monotonic() - began + 1


@needs_alsa
def test_the_default_microphone_is_the_one_in_the_users_configuration(tmp_path):
    (tmp_path / ".asoundrc").write_text("pcm.!default { type null }")
    script = (
        "from earsight.sources.opening import open_source; "
        "chunks = open_source('lavfi:testsrc2=rate=4,realtime', microphone='default').chunks; "
        "assert b'A_PCM' in next(filter(None, chunks)); chunks.close()"
    )
    subprocess.run([sys.executable, "-c", script], env=os.environ | {"HOME": tmp_path}, check=True)


@needs_alsa
def test_a_missing_microphone_gives_one_clear_line(capfd):
    with pytest.raises(EarsightError, match="arecord -L"):
        open_source("alsa:no-such-device")
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize(
    ("platform", "device"),
    [("linux", "alsa:default"), ("darwin", "avfoundation::default"), ("win32", "dshow:audio=Mic")],
)
def test_each_system_has_a_default_microphone(monkeypatch, platform, device):
    kinds = {"Webcam": ["video"], "Mic": ["audio"]}
    found = [SimpleNamespace(name=name, media_types=types) for name, types in kinds.items()]
    monkeypatch.setattr(av.device, "enumerate_input_devices", lambda _: found)
    monkeypatch.setattr(sys, "platform", platform)
    assert microphone_device("default") == device


@pytest.fixture
def webcam(monkeypatch):
    """Stands in for a driver that has two sizes, and no MJPEG."""
    real_open, sizes = av.open, ("640x480", "1920x1080")

    def driver(_, mode, format, container_options, timeout):
        size = container_options.get("video_size", sizes[0])
        if format == "v4l2" and size not in sizes:
            size = sizes[int(size.split("x")[0]) > 1280]
        if size not in sizes or "input_format" in container_options:
            raise av.ArgumentError(22, "Invalid argument")
        return real_open(f"color=size={size}", mode, "lavfi")

    monkeypatch.setattr(av, "open", driver)


@pytest.mark.parametrize("device", ["/dev/video0", "dshow:video=Webcam", "avfoundation:0"])
@pytest.mark.parametrize(
    ("size", "width"), [("largest", 1920), ("default", 640), ("1920x1080", 1920)]
)
def test_a_webcams_size_can_be_chosen(webcam, device, size, width):
    for feed in (open_media(device, size=size)[0], CameraSettings(url=device, size=size).open()):
        with feed:
            assert feed.streams.video[0].codec_context.width == width


INTERRUPTED = """
import atexit, signal, time
from earsight.commands.interrupts import prompt_exit
signal.signal(signal.SIGINT, signal.default_int_handler)
atexit.register(time.sleep, 60)
with prompt_exit():
    try:
        print("ready", flush=True)
        time.sleep(60)
    finally:
        print("cleaning", flush=True)
        time.sleep({cleanup})
        print("saved")
"""


@pytest.mark.parametrize(("cleanup", "said"), [(0.3, b"saved\n"), (60, b"")])
def test_a_second_ctrl_c_neither_cuts_the_cleanup_short_nor_hangs(cleanup, said):
    command = [sys.executable, "-c", INTERRUPTED.format(cleanup=cleanup)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        for _ in range(2):
            process.stdout.readline()
            process.send_signal(signal.SIGINT)
        assert (process.wait(10), process.stdout.read(), process.stderr.read()) == (130, said, b"")
