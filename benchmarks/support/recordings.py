"""Encoded streams whose onsets are known, ready to be played in real time."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from fractions import Fraction
from pathlib import Path

import av
import numpy as np

from earsight import Packet
from earsight_models.data.clips import middle_picture
from earsight_models.proposer.composer import SECONDS, Composition
from earsight_models.proposer.footage import Footage
from earsight_models.sound import synthesis
from earsight_server.media.audio import SAMPLE_RATE
from earsight_server.media.decode import decode_file

CAMERA = (768, 432, 10)  # The width, height and rate of one-by-one-person-detection.mp4.
# Its visits: model-labelled, to within 2 s.
VISITS = [(8, 19), (24, 45), (52, 69), (76, 87), (94, 119), (124, 135)]
OPUS_MS = 100
SOUND_SECONDS, SOUND_PERIOD = 3.0, 10.0
LIGHTS_ON = 4.0

Form = tuple[int, int, int]
Span = tuple[float, float]
Random = np.random.Generator


@dataclass(frozen=True)
class Recording:
    packets: list[Packet]
    views: list[Span] = field(default_factory=list)  # Each should get a caption.
    sounds: list[Span] = field(default_factory=list)  # Each should raise an event.
    objects: bool = False  # Whether it asks for them, as a configured camera does.


def _packets(kind: str, codec: av.CodecContext, frames: Iterable[av.frame.Frame]) -> list[Packet]:
    encoded = [packet for frame in frames for packet in codec.encode(frame)] + codec.encode(None)
    return [Packet(kind, max(0, float(p.pts * p.time_base)), bytes(p)) for p in encoded]


def h264(
    frames: Iterable[av.VideoFrame], width: int, height: int, rate: int, bits: int = 0
) -> list[Packet]:
    """As a camera encodes: no frame is held back, and a key frame comes every 2 s."""
    codec = av.CodecContext.create("libx264", "w")
    codec.width, codec.height, codec.pix_fmt = width, height, "yuv420p"
    codec.time_base, codec.framerate = Fraction(1, rate), Fraction(rate)
    codec.gop_size, codec.bit_rate = 2 * rate, bits
    codec.options = {"preset": "veryfast", "tune": "zerolatency", "threads": "1"}

    def stamped() -> Iterator[av.VideoFrame]:
        for number, frame in enumerate(frames):
            frame = frame.reformat(width, height, "yuv420p")
            frame.pts, frame.time_base, frame.pict_type = number, codec.time_base, 0
            yield frame

    return _packets("video", codec, stamped())


def with_sound(recording: Recording, seconds: float, rng: Random) -> Recording:
    """Adds Opus: noise that never falls silent, and 20 dB over it a siren or an alarm at times."""

    def at(level: float, wave: np.ndarray) -> np.ndarray:
        return wave * level / wave.std()

    samples = at(0.005, synthesis.steady_noise(rng, seconds))
    starts = np.arange(1, seconds - SOUND_PERIOD / 2, SOUND_PERIOD)
    starts += rng.uniform(0, 2, len(starts))
    for start in starts:
        sound = (synthesis.alarm, synthesis.siren)[rng.integers(2)](rng, SOUND_SECONDS)
        samples[round(start * SAMPLE_RATE) :][: len(sound)] += at(0.05, sound)
    frame = av.AudioFrame.from_ndarray(samples[None], "flt", "mono")
    frame.sample_rate, frame.pts, frame.time_base = SAMPLE_RATE, 0, Fraction(1, SAMPLE_RATE)
    codec = av.CodecContext.create("libopus", "w")
    codec.sample_rate, codec.layout, codec.format = SAMPLE_RATE, "mono", "flt"
    codec.bit_rate, codec.options = 32_000, {"frame_duration": str(OPUS_MS)}
    packets = sorted(recording.packets + _packets("audio", codec, [frame]), key=due)
    spans = [(start, start + SOUND_SECONDS) for start in starts.tolist()]
    return replace(recording, packets=packets, sounds=spans)


def due(packet: Packet) -> float:
    """When a live source could send it: sound must first have been heard."""
    return packet.time + (OPUS_MS / 1000 if packet.kind == "audio" else 0)


def composed(
    footage: Footage, style: str, rng: Random, form: Form = CAMERA, seconds: float = SECONDS
) -> Recording:
    composition = Composition(footage, style, rng, seconds)
    frames = (av.VideoFrame.from_ndarray(pixels) for _, pixels in composition.frames(form[2]))
    recording = Recording(h264(frames, *form), composition.events, objects=style == "fixed")
    return with_sound(recording, seconds, rng)


def one_by_one(path: Path, rng: Random) -> Recording:
    packets = h264((each.frame for each in decode_file(path)), *CAMERA)
    return with_sound(Recording(packets, list(VISITS), objects=True), packets[-1].time, rng)


def lights(clip: Path, seconds: float) -> Recording:
    """A dark room, and from LIGHTS_ON a still of the clip."""
    lit, rate = middle_picture(clip).rgb(CAMERA[1]), CAMERA[2]
    pixels = (lit // 16 if n < LIGHTS_ON * rate else lit for n in range(round(seconds * rate)))
    return Recording(
        h264(map(av.VideoFrame.from_ndarray, pixels), *CAMERA), [(LIGHTS_ON, seconds)], objects=True
    )


def still_camera(clip: Path, seconds: float, rng: Random) -> Recording:
    """1080p at 25 frames and 4 Mbit a second, with a sensor's noise."""
    width, height, rate = 1920, 1080, 25
    view = av.VideoFrame.from_ndarray(middle_picture(clip).rgb(height))
    planes = view.reformat(width, height, "yuv420p").to_ndarray()
    noisy = [(planes + rng.normal(0, 2, planes.shape)).clip(0, 255).astype("u1") for _ in range(9)]
    frames = (
        av.VideoFrame.from_ndarray(noisy[n % 9], "yuv420p") for n in range(int(seconds * rate))
    )
    return Recording(h264(frames, width, height, rate, 4_000_000), objects=True)
