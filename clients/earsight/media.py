"""Puts a program's own media into the contract's messages."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from earsight_protos import earsight_pb2 as pb

CHUNK_BYTES = 256 * 1024
VIDEO_CODECS = {"h264": pb.VIDEO_CODEC_H264, "jpeg": pb.VIDEO_CODEC_JPEG}
AUDIO_CODECS = {"opus": pb.AUDIO_CODEC_OPUS, "pcm": pb.AUDIO_CODEC_PCM_S16LE}

VideoCodec = Literal["h264", "jpeg"]


@dataclass(frozen=True)
class AudioFormat:
    codec: Literal["opus", "pcm"]  # PCM is signed 16-bit little-endian.
    sample_rate: int = 0  # Required for PCM.
    channels: int = 1


@dataclass(frozen=True)
class Packet:
    kind: Literal["video", "audio"]
    time: float  # In seconds, on any clock that both tracks share.
    data: bytes


@dataclass(frozen=True)
class SoundOptions:
    labels: Sequence[str] = ()  # Only these are told. Empty means all.
    thresholds: Mapping[str, float] = field(default_factory=dict)
    top_scores: int = 0  # How many raw scores to get for every 0.25 s.


def config_request(
    name: str,
    live: bool,
    captioner: str,
    video: VideoCodec | None,
    audio: AudioFormat | None,
    sounds: SoundOptions | None,
    overlapping: bool = False,
) -> pb.WatchRequest:
    mode = pb.MODE_LIVE if live else pb.MODE_FILE
    config = pb.StreamConfig(name=name, mode=mode, captioner=captioner, overlapping=overlapping)
    # An unknown codec goes as unspecified, and the server names those that it takes.
    if video:
        config.video.codec = VIDEO_CODECS.get(video, pb.VIDEO_CODEC_UNSPECIFIED)
    if audio:
        config.audio.codec = AUDIO_CODECS.get(audio.codec, pb.AUDIO_CODEC_UNSPECIFIED)
        config.audio.sample_rate, config.audio.channels = audio.sample_rate, audio.channels
    if sounds:
        config.sounds.labels.extend(sounds.labels)
        config.sounds.thresholds.update(sounds.thresholds)
        config.sounds.top_scores = sounds.top_scores
    return pb.WatchRequest(config=config)


def media_requests(item: bytes | Packet) -> Iterator[pb.WatchRequest]:
    if isinstance(item, Packet):
        packet = pb.Packet(timestamp_us=round(item.time * 1e6))
        setattr(packet, item.kind, item.data)
        yield pb.WatchRequest(packet=packet)
    else:
        for start in range(0, len(item), CHUNK_BYTES):
            yield pb.WatchRequest(container=item[start : start + CHUNK_BYTES])
