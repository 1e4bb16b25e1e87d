"""Makes captured frames small enough for a link of 300 kbit/s."""

from collections.abc import Iterator
from fractions import Fraction
from typing import Any

import av

from earsight.media import Packet
from earsight_protos.media.jpeg import MAX_QUANTISER, fitted_size, frame_to_jpeg
from earsight_protos.media.resampling import Resampler

VIDEO_BITS, AUDIO_BITS = 170_000, 32_000  # A second. Headers and resent packets take the rest.
SIDE, STILL_SIDE, STILL_BYTES = 512, 1600, 70_000
MIN_QUANTISER = 4
KEYFRAME_SECONDS = 4
AUDIO_RATE, AUDIO_PACKET_MS = 16_000, 60
MAX_AUDIO_DRIFT = 0.4


def _scaled_down(frame: av.VideoFrame, side: int) -> av.VideoFrame:
    return frame.reformat(*fitted_size(frame.width, frame.height, side), interpolation="AREA")


def _jpeg_within(frame: av.VideoFrame, side: int, budget: float) -> bytes:
    """The finest JPEG that fits, or a smaller one if none does."""
    scaled, quantiser = _scaled_down(frame, side), MIN_QUANTISER
    while len(data := frame_to_jpeg(scaled, quantiser)) > budget:
        if quantiser == MAX_QUANTISER:
            return _jpeg_within(frame, side * 3 // 4, budget)
        quantiser = min(MAX_QUANTISER, max(quantiser + 1, round(quantiser * len(data) / budget)))
    return data


def encode_still(frame: av.VideoFrame) -> bytes:
    return _jpeg_within(frame, STILL_SIDE, STILL_BYTES)


class JpegEncoder:
    """Codes each frame as a JPEG that fits its share of the bit rate."""

    def __init__(self, fps: float) -> None:
        self._budget = VIDEO_BITS / 8 / fps

    def packets(self, time: float, frame: av.VideoFrame) -> Iterator[Packet]:
        yield Packet("video", time, _jpeg_within(frame, SIDE, self._budget))


class H264Encoder:
    """Codes frames as H.264 with no delay."""

    def __init__(self, fps: float) -> None:
        self._fps, self._count = Fraction(fps).limit_denominator(100), 0
        self._codec: Any = None

    def packets(self, time: float, frame: av.VideoFrame) -> Iterator[Packet]:
        frame = _scaled_down(frame, SIDE).reformat(format="yuv420p", dst_color_range="MPEG")
        if not self._codec or (self._codec.width, self._codec.height) != (
            frame.width,
            frame.height,
        ):
            codec = self._codec = av.CodecContext.create("libx264", "w")
            codec.width, codec.height, codec.pix_fmt = frame.width, frame.height, "yuv420p"
            codec.framerate, codec.time_base, codec.thread_count = self._fps, 1 / self._fps, 1
            codec.gop_size = round(KEYFRAME_SECONDS * self._fps)
            limits = {"maxrate": str(VIDEO_BITS), "bufsize": str(VIDEO_BITS // 2), "crf": "24"}
            codec.options = {"preset": "veryfast", "tune": "zerolatency", **limits}
        frame.pts, frame.time_base, self._count = self._count, 1 / self._fps, self._count + 1
        frame.pict_type = av.video.frame.PictureType.NONE
        yield from (Packet("video", time, bytes(packet)) for packet in self._codec.encode(frame))


class OpusEncoder:
    """Codes sound as Opus.

    Sends two channels if there are two, since a plain mix of them can cancel an alarm."""

    def __init__(self, channels: int) -> None:
        layout = "stereo" if channels > 1 else "mono"
        self._codec = codec = av.CodecContext.create("libopus", "w")
        codec.sample_rate, codec.layout, codec.format = AUDIO_RATE, layout, "flt"
        codec.bit_rate, codec.options = AUDIO_BITS, {"frame_duration": str(AUDIO_PACKET_MS)}
        self._resampler = Resampler("flt", layout, AUDIO_RATE)
        self._time = float("-inf")

    def packets(self, time: float, frame: av.AudioFrame) -> Iterator[Packet]:
        frame.pts = None
        for resampled in self._resampler.resample(frame):
            for packet in self._codec.encode(resampled):
                # Frames come in bursts, so samples are counted, until that strays from the clock.
                self._time = time if time - self._time > MAX_AUDIO_DRIFT else self._time
                yield Packet("audio", min(self._time, time), bytes(packet))
                self._time = min(self._time, time + MAX_AUDIO_DRIFT) + AUDIO_PACKET_MS / 1000
