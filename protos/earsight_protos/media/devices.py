"""Opens capture devices: webcams and microphones."""

import re
import sys
from collections.abc import Iterator
from contextlib import ExitStack, closing, suppress

import av
import av.device
from av.container import InputContainer

from .alsa import AlsaStream

DEVICES = ("v4l2", "alsa", "avfoundation", "dshow", "lavfi")  # Named as FORMAT:NAME.
LARGEST, OWN_SIZE = "largest", "default"
# Video4Linux gives the size nearest to the one asked for. The others give that one or fail.
LARGE_SIZES = {
    "v4l2": ("7680x4320",),
    "avfoundation": ("3840x2160", "1920x1080", "1280x720"),
    "dshow": ("3840x2160", "2592x1944", "2560x1440", "1920x1080", "1600x1200", "1280x720"),
}
LARGE_FPS = "10"  # More than is looked at. Large frames are dear to decode.


def is_device(location: str) -> bool:
    return location.startswith(("/dev/video", "/dev/v4l/", *(f"{each}:" for each in DEVICES)))


def checked_size(size: str) -> str:
    if not re.fullmatch(rf"{LARGEST}|{OWN_SIZE}|[1-9]\d{{1,3}}x[1-9]\d{{1,3}}", size):
        raise ValueError(f"a webcam's size is like 1280x720, or is {LARGEST} or {OWN_SIZE}")
    return size


def microphone_device(name: str) -> str:
    """A bare name, such as `default`, is one of this system's."""
    if is_device(name):
        return name
    if sys.platform == "darwin":
        return f"avfoundation::{name}"
    if sys.platform == "win32":
        return f"dshow:audio={_first_dshow_microphone() if name == 'default' else name}"
    return f"alsa:{name}"


def _first_dshow_microphone() -> str:
    """DirectShow has no name for the default."""
    for device in av.device.enumerate_input_devices("dshow"):
        if "audio" in device.media_types:
            return device.name
    raise ValueError("there is no microphone")


def open_device(location: str, size: str, timeout: float, stack: ExitStack) -> InputContainer:
    format, name = ("v4l2", location) if location.startswith("/dev/") else location.split(":", 1)
    if format == "alsa":
        samples = stack.enter_context(closing(AlsaStream(name, timeout)))
        layout = {"sample_rate": str(samples.rate), "ch_layout": f"{samples.channels}c"}
        return av.open(samples, "r", "s16le", container_options=layout | {"probesize": "32"})

    def opened(mode: dict[str, str]) -> InputContainer:
        options = {"fpsprobesize": "0"} | mode
        if format == "avfoundation":
            options["framerate"] = "30"  # Its default is one that most cameras refuse.
        return av.open(name, "r", format, container_options=options, timeout=timeout)

    has_video = format in LARGE_SIZES and not name.startswith((":", "audio="))
    *preferred, last = _modes(format, size if has_video else OWN_SIZE)
    for mode in preferred:
        with suppress(av.FFmpegError):
            return opened(mode)
    return opened(last)


def _modes(format: str, size: str) -> Iterator[dict[str, str]]:
    """What to ask a webcam for, best first."""
    if size != OWN_SIZE:
        for each in LARGE_SIZES[format] if size == LARGEST else [size]:
            if format == "v4l2":  # USB carries large frames quickly only if they are compressed.
                rate = {"framerate": LARGE_FPS} if size == LARGEST else {}
                yield {"video_size": each, "input_format": "mjpeg"} | rate
            yield {"video_size": each}
    if size in (LARGEST, OWN_SIZE):
        yield {}
