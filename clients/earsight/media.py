"""Puts a program's own media into the contract's messages."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, TypedDict, Unpack, get_args

from earsight_protos import earsight_pb2 as pb

CHUNK_BYTES = 256 * 1024
VIDEO_CODECS = {"h264": pb.VIDEO_CODEC_H264, "jpeg": pb.VIDEO_CODEC_JPEG}
AUDIO_CODECS = {"opus": pb.AUDIO_CODEC_OPUS, "pcm": pb.AUDIO_CODEC_PCM_S16LE}

VideoCodec = Literal["h264", "jpeg"]
Verbosity = Literal["quiet", "brief", "normal"]
VERBOSITIES = get_args(Verbosity)


@dataclass(frozen=True)
class AudioFormat:
    """How audio packets are coded."""

    codec: Literal["opus", "pcm"]  # PCM is signed 16-bit little-endian.
    sample_rate: int = 0  # Required for PCM.
    channels: int = 1


@dataclass(frozen=True)
class Packet:
    """One coded piece of video or audio."""

    kind: Literal["video", "audio"]
    time: float  # In seconds, on any clock that both tracks share.
    data: bytes
    own_voice: bool = False  # Such audio is heard for sounds, but is not written down as speech.


@dataclass(frozen=True)
class SoundOptions:
    """Which sounds are told."""

    labels: Sequence[str] = ()  # Only these are told, and dangers. Empty means all.
    thresholds: Mapping[str, float] = field(default_factory=dict)
    top_scores: int = 0  # How many raw scores to get for every 0.25 s.
    muted: Sequence[str] = ()  # Never told. Only its own name here turns a danger off.


@dataclass(frozen=True)
class Ask:
    """A question, which goes among the media. An empty one asks for a fuller description."""

    question: str = ""
    still: bytes = b""  # An image file to read in detail, in place of the latest frame.
    id: int = 0
    offers_still: bool = False  # A question about print is then answered with `wants_still`.


@dataclass(frozen=True)
class SetVerbosity:
    """A change of verbosity, which goes among the media."""

    verbosity: Verbosity


Media = bytes | Packet | Ask | SetVerbosity


class Options(TypedDict, total=False):
    """The keywords that `watch` and `stream` share."""

    captioner: str
    sounds: SoundOptions | None
    objects: bool | Sequence[str]  # Whether to be told of objects, or the labels to be told of.
    speech: bool
    language: str  # That of the speech, such as "en". Empty finds it.
    overlapping: bool
    verbosity: Verbosity
    rotate: int | None  # Degrees clockwise. Either this or `mirror` replaces the metadata's own.
    mirror: bool


class StreamOptions(Options, total=False):
    """The keywords of `stream`."""

    name: str
    video: VideoCodec | None
    audio: AudioFormat | None
    heartbeat_seconds: float
    resume_key: str  # A live stream takes the place of an earlier one that had this key.
    looking_for: Sequence[str]  # As a lost stream last told it.


def config_request(live: bool, **options: Unpack[StreamOptions]) -> pb.WatchRequest:
    if unknown := options.keys() - StreamOptions.__optional_keys__:
        raise TypeError(f"there is no option {unknown.pop()!r}")
    config = pb.StreamConfig(
        name=options.get("name", ""),
        mode=pb.MODE_LIVE if live else pb.MODE_FILE,
        captioner=options.get("captioner", ""),
        overlapping=options.get("overlapping", False),
        verbosity=verbosity_value(options.get("verbosity", "normal")),
        heartbeat_seconds=options.get("heartbeat_seconds", 0),
        resume_key=options.get("resume_key", ""),
        looking_for=options.get("looking_for", ()),
    )
    # An unknown codec goes as unspecified, and the server names those that it takes.
    if video := options.get("video"):
        config.video.codec = VIDEO_CODECS.get(video, pb.VIDEO_CODEC_UNSPECIFIED)
    if audio := options.get("audio"):
        config.audio.codec = AUDIO_CODECS.get(audio.codec, pb.AUDIO_CODEC_UNSPECIFIED)
        config.audio.sample_rate, config.audio.channels = audio.sample_rate, audio.channels
    if sounds := options.get("sounds"):
        config.sounds.labels.extend(sounds.labels)
        config.sounds.muted.extend(sounds.muted)
        config.sounds.thresholds.update(sounds.thresholds)
        config.sounds.top_scores = sounds.top_scores
    if objects := options.get("objects"):
        labels = () if objects is True else [objects] if isinstance(objects, str) else objects
        config.objects.CopyFrom(pb.ObjectOptions(labels=labels))
    if options.get("speech"):
        config.speech.CopyFrom(pb.SpeechOptions(language=options.get("language", "")))
    rotate, mirror = options.get("rotate"), options.get("mirror", False)
    if rotate is not None or mirror:
        config.orientation.CopyFrom(pb.Orientation(rotate=(rotate or 0) % 360, mirror=mirror))
    return pb.WatchRequest(config=config)


def media_requests(item: Media) -> Iterator[pb.WatchRequest]:
    if isinstance(item, Packet):
        packet = pb.Packet(timestamp_us=round(item.time * 1e6), own_voice=item.own_voice)
        setattr(packet, item.kind, item.data)
        yield pb.WatchRequest(packet=packet)
    elif isinstance(item, Ask):
        yield pb.WatchRequest(ask=pb.Ask(**vars(item)))
    elif isinstance(item, SetVerbosity):
        yield pb.WatchRequest(verbosity=verbosity_value(item.verbosity))
    else:
        for start in range(0, len(item), CHUNK_BYTES):
            yield pb.WatchRequest(container=item[start : start + CHUNK_BYTES])


def verbosity_value(name: str) -> pb.Verbosity.ValueType:
    if name not in VERBOSITIES:
        raise ValueError(f"the verbosity is {name!r}; it must be one of: {', '.join(VERBOSITIES)}")
    return pb.Verbosity.Value(f"VERBOSITY_{name.upper()}")
