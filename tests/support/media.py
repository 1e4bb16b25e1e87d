"""Makes media for tests."""

import io
from fractions import Fraction
from functools import cache

import av
import numpy as np
from PIL import Image, ImageOps
from skimage import data

from earsight import Packet
from tests.support.paths import ROOT

SAMPLE = ROOT / "export/earsight_export/sample.mp4"
WIDTH, HEIGHT, FPS, RATE = 320, 240, 8, 16_000
FORMATS = {
    "mpegts": ("libx264", "aac", {}),
    "mp4": ("libx264", "aac", {"movflags": "frag_keyframe+empty_moov"}),
    "webm": ("libvpx", "libopus", {}),
    "mov": ("libx264", "aac", {}),
    "nut": ("libx264", "pcm_alaw", {}),  # As most cameras send.
    "avi": ("ffv1", "pcm_mulaw", {}),
}


@cache
def photo(name):
    image = Image.fromarray(getattr(data, name)()).convert("RGB")
    return np.array(ImageOps.fit(image, (WIDTH, HEIGHT), centering=(0.5, 0.2)))


def still(name, seconds):
    return [photo(name)] * round(seconds * FPS)


def flat(level, seconds):
    return [np.full((HEIGHT, WIDTH, 3), level, np.uint8)] * round(seconds * FPS)


def beeps(seconds, rate=RATE):
    t = np.arange(round(seconds * rate)) / rate
    return 0.3 * np.sin(2 * np.pi * 2900 * t) * (t % 0.6 < 0.3)


def rumble(seconds):
    """Brown noise, without an offset."""
    noise = np.random.default_rng(0).normal(0, 0.05, round(seconds * RATE)).cumsum() / 40
    return noise - np.convolve(noise, np.ones(200) / 200, "same")


def silence(seconds):
    return np.zeros(round(seconds * RATE))


def pcm(samples):
    return (samples * 32767).astype("<i2").tobytes()


def pcm_packets(samples, rate=RATE):
    return [
        Packet("audio", start / rate, pcm(samples[start : start + rate // 2]))
        for start in range(0, len(samples), rate // 2)
    ]


def jpeg(pixels):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "JPEG", quality=90)
    return file.getvalue()


def jpeg_packets(frames, fps=2):
    return [Packet("video", i / FPS, jpeg(frames[i])) for i in range(0, len(frames), FPS // fps)]


def _video_frames(frames):
    for number, pixels in enumerate(frames):
        frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels))
        frame.pts, frame.time_base = number, Fraction(1, FPS)
        yield frame


def _audio_frames(samples):
    for start in range(0, len(samples), RATE // 25):
        piece = samples[None, start : start + RATE // 25].astype(np.float32)
        frame = av.AudioFrame.from_ndarray(piece, "fltp", "mono")
        frame.sample_rate, frame.pts, frame.time_base = RATE, start, Fraction(1, RATE)
        yield frame


def _encoded(codec, frames):
    return [packet for frame in [*frames, None] for packet in codec.encode(frame)]


def h264_and_opus_packets(frames, samples, first_time=0.0):
    video = av.CodecContext.create("libx264", "w")
    video.width, video.height, video.pix_fmt = WIDTH, HEIGHT, "yuv420p"
    video.time_base, video.options = Fraction(1, FPS), {"tune": "zerolatency"}
    audio = av.CodecContext.create("libopus", "w")
    audio.sample_rate, audio.layout, audio.format = RATE, "mono", "flt"
    tracks = {"video": (video, _video_frames(frames)), "audio": (audio, _audio_frames(samples))}
    packets = [
        Packet(kind, first_time + float(packet.pts * packet.time_base), bytes(packet))
        for kind, (codec, source) in tracks.items()
        for packet in _encoded(codec, source)
    ]
    return sorted(packets, key=lambda packet: packet.time)


def container(
    format, frames=(), samples=None, rotation=None, trim=0, camera=False, sound_first=False
):
    video_codec, audio_codec, options = FORMATS[format]
    file, tracks = io.BytesIO(), []
    with av.open(file, "w", format, container_options=options) as output:
        if sound_first:
            audio = output.add_stream(audio_codec, RATE, layout="mono")
        if len(frames):
            height, width, _ = frames[0].shape
            video = output.add_stream(video_codec, FPS, width=width, height=height)
            video.codec_context.gop_size = FPS
            if camera:
                video.codec_context.options = {"tune": "zerolatency", "preset": "veryfast"}
            if rotation:
                video.set_display_rotation(*rotation)
            tracks.append((video, _video_frames(frames)))
        if samples is not None:
            if not sound_first:
                rate = 8000 if format == "nut" else RATE
                audio = output.add_stream(audio_codec, rate, layout="mono")
            if audio_codec == "aac":  # FFmpeg 9.1's default coder never returns on some pure tones.
                audio.codec_context.options = {"aac_coder": "twoloop"}
            tracks.append((audio, _audio_frames(samples)))
        packets = [packet for stream, source in tracks for packet in _encoded(stream, source)]
        for packet in packets:
            packet.pts -= int(trim / packet.time_base)
            packet.dts -= int(trim / packet.time_base)
        output.mux(sorted(packets, key=lambda packet: packet.dts * packet.time_base))
    return file.getvalue()


def pieces(data, size):
    return [data[start : start + size] for start in range(0, len(data), size)]
