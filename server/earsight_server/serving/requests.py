"""Checks a call's messages, and decodes the media in them."""

from collections.abc import Iterator
from typing import TypeVar

from google.protobuf import json_format
from google.protobuf.message import DecodeError, Message

from earsight_protos import earsight_pb2 as pb
from earsight_protos.limits import (
    HEARTBEAT_SECONDS,
    MAX_NAME_LENGTH,
    MAX_RATE,
    MAX_TOP_SCORES,
    MIN_HEARTBEAT_SECONDS,
    MIN_RATE,
)
from earsight_protos.media.orientation import Orientation
from earsight_server.errors import BadInput
from earsight_server.events.verbosity import checked_verbosity
from earsight_server.media.decode import BarePacket, MediaDecoder, TimedFrame, TrackFormat
from earsight_server.media.framing import Framing

VIDEO_CODECS = {pb.VIDEO_CODEC_H264: "h264", pb.VIDEO_CODEC_JPEG: "mjpeg"}
OPUS_RATE = 48_000

Requests = Iterator[pb.WatchRequest]
Request = TypeVar("Request", bound=Message)


def parsed(kind: type[Request], message: bytes | str) -> Request:
    try:
        if isinstance(message, str):
            return json_format.Parse(message, kind())
        return kind.FromString(message)
    except (DecodeError, json_format.ParseError) as error:
        raise BadInput(f"a message is not a {kind.__name__}") from error


def checked_config(request: pb.WatchRequest | None) -> pb.StreamConfig:
    if request is None or not request.HasField("config"):
        raise BadInput("the first message must be a config")
    config = request.config
    if config.mode not in (pb.MODE_FILE, pb.MODE_LIVE):
        raise BadInput("config.mode must be MODE_FILE or MODE_LIVE")
    for field in ("name", "resume_key"):
        if len(getattr(config, field)) > MAX_NAME_LENGTH:
            raise BadInput(f"config.{field} is longer than {MAX_NAME_LENGTH} characters")
    if config.sounds.top_scores > MAX_TOP_SCORES:
        raise BadInput(f"at most {MAX_TOP_SCORES} top scores can be asked for")
    if config.overlapping and config.mode == pb.MODE_LIVE:
        raise BadInput("overlapping events need the whole of a file, and this source is live")
    if not MIN_HEARTBEAT_SECONDS <= (config.heartbeat_seconds or 1) <= HEARTBEAT_SECONDS:
        limits = f"{MIN_HEARTBEAT_SECONDS:g} to {HEARTBEAT_SECONDS:g}"
        raise BadInput(f"config.heartbeat_seconds must be from {limits}")
    _formats(config), checked_framing(config), checked_verbosity(config.verbosity)
    return config


def checked_framing(config: pb.StreamConfig) -> Framing:
    given = config.orientation
    if given.rotate not in (0, 90, 180, 270):
        raise BadInput(f"config.orientation.rotate is {given.rotate}; it must be 0, 90, 180 or 270")
    return Framing(
        Orientation.from_options(
            given.rotate if config.HasField("orientation") else None, given.mirror
        )
    )


def decoded_frames(
    config: pb.StreamConfig, requests: Requests, decoder: MediaDecoder
) -> Iterator[TimedFrame]:
    formats = _formats(config)
    if (first := next(requests, None)) is None:
        return
    rest = _after(first, requests)
    if formats:
        yield from decoder.packets(formats, (_packet(request, formats) for request in rest))
        return
    source = _ContainerBytes(rest)
    try:
        yield from decoder.container(source)
    except BadInput:
        if not source.error:
            raise
    if source.error:
        raise source.error


def _after(first: pb.WatchRequest, requests: Requests) -> Requests:
    for source in ([first], requests):
        for request in source:
            if request.WhichOneof("content") not in ("container", "packet"):
                raise BadInput(
                    "every message after the first must hold media, an ask or a verbosity"
                )
            yield request


def _formats(config: pb.StreamConfig) -> dict[str, TrackFormat]:
    formats = {}
    if config.HasField("video"):
        if config.video.codec not in VIDEO_CODECS:
            raise BadInput("config.video.codec must be H.264 or JPEG")
        formats["video"] = TrackFormat(VIDEO_CODECS[config.video.codec])
    if config.HasField("audio"):
        formats["audio"] = _audio_format(config.audio)
    return formats


def _audio_format(track: pb.AudioTrack) -> TrackFormat:
    if track.codec == pb.AUDIO_CODEC_OPUS:
        codec, rate, max_channels = "opus", OPUS_RATE, 2
    elif track.codec == pb.AUDIO_CODEC_PCM_S16LE:
        codec, rate, max_channels = "pcm_s16le", track.sample_rate, 8
    else:
        raise BadInput("config.audio.codec must be Opus or PCM")
    if not MIN_RATE <= rate <= MAX_RATE:
        raise BadInput(f"config.audio.sample_rate is {rate}; it must be {MIN_RATE} to {MAX_RATE}")
    if track.channels > max_channels:
        raise BadInput(f"config.audio.channels is {track.channels}; the limit is {max_channels}")
    return TrackFormat(codec, rate, track.channels or 1)


def _packet(request: pb.WatchRequest, formats: dict[str, TrackFormat]) -> BarePacket:
    if not request.HasField("packet"):
        raise BadInput("container bytes arrived, but the config declares tracks of packets")
    kind = request.packet.WhichOneof("data")
    if not kind or not (data := getattr(request.packet, kind)):
        raise BadInput("a packet holds no video or audio")
    if kind not in formats:
        raise BadInput(f"a packet holds {kind}, but the config declares no {kind} track")
    track = formats[kind]
    if track.codec == "pcm_s16le" and len(data) % (2 * track.channels):
        raise BadInput(f"a PCM packet of {len(data)} bytes does not hold whole samples")
    return BarePacket(kind, request.packet.timestamp_us, data)


class _ContainerBytes:
    """The messages as a file. An error cannot pass through FFmpeg: it is kept, and ends it."""

    def __init__(self, requests: Requests) -> None:
        self.error: Exception | None = None
        self._requests = requests
        self._unread = memoryview(b"")

    def read(self, size: int, /) -> bytes:
        try:
            while not self._unread and not self.error and (request := next(self._requests, None)):
                if request.HasField("packet"):
                    raise BadInput("a packet arrived, but the config declares no track for it")
                self._unread = memoryview(request.container)
        except Exception as error:
            self.error = error
        piece, self._unread = self._unread[:size], self._unread[size:]
        return bytes(piece)
