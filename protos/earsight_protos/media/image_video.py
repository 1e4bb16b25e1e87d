"""Plays an image file as a video, for the commands that watch."""

from collections.abc import Iterable, Iterator
from fractions import Fraction
from itertools import chain

import av
from av.container import InputContainer
from PIL import Image

from .chunks import ChunkReader, ChunkWriter
from .images import SENT_SIDE, USUAL_FRAME_SECONDS, image_to_jpeg, read_frames

MILLISECOND = Fraction(1, 1000)


def open_image(data: bytes) -> InputContainer:
    """An animation is decoded as it is read, and played once."""
    frames = read_frames(data, SENT_SIDE)
    first = next(frames)  # So that a bad image is refused here, and not from inside FFmpeg.
    video = ChunkReader(_matroska(first[0].size, chain([first], frames)))
    return av.open(video, "r", "matroska", container_options={"fpsprobesize": "0"})


def _matroska(
    size: tuple[int, int], frames: Iterable[tuple[Image.Image, float]]
) -> Iterator[bytes]:
    sink, start = ChunkWriter(), 0.0
    with av.open(sink, "w", "matroska", container_options={"live": "1"}) as output:
        stream = output.add_mux_stream("mjpeg", width=size[0], height=size[1])

        def write(data: bytes, time: float) -> None:
            packet = av.Packet(data)
            packet.stream, packet.time_base, packet.is_keyframe = stream, MILLISECOND, True
            packet.pts = packet.dts = round(time / MILLISECOND)
            output.mux(packet)

        for picture, seconds in frames:
            write(data := image_to_jpeg(picture), start)
            start += seconds
            yield sink.take()
        if seconds > USUAL_FRAME_SECONDS:  # A frame lasts only until the next, so one must follow.
            write(data, start)
    yield sink.take()
