"""The one media decoder: container bytes or bare packets in, timed frames out."""

from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import av
from av.codec.hwaccel import HWAccel, hwdevices_available
from av.container import InputContainer
from av.stream import Stream

from earsight_protos.media.feeds import Feed, FeedError, packets_of
from earsight_protos.media.tracks import main_audio, main_video
from earsight_server.errors import BadInput, BadSetup

from .clock import MediaClock
from .still_view import StillView

# Formats that hold their own media. Playlists and concat scripts name other files: never add one.
CONTAINERS = "mpegts,mov,matroska,ogg,wav,flac,mp3,aac,flv"
OLDER_CONTAINERS = "avi,asf,mpeg"  # For files on this machine. Clients repack them.
MAX_PIXELS = 8192 * 4352
ONE_THREAD_PIXELS = 1920 * 1088  # Sharing out a smaller live frame costs more than it saves.
MAX_GAP = 600.0
MAX_BROADCAST_GAP = 10.0  # In MPEG-TS a leap is a splice, not a pause.
MAX_DAMAGE_RUN = 1000
DEFAULT_FRAME_SECONDS = 1 / 25
MICROSECOND = Fraction(1, 1_000_000)

Frame = av.VideoFrame | av.AudioFrame


class TimedFrame(NamedTuple):
    """A frame, at its seconds from the start of the stream."""

    time: float
    duration: float
    frame: Frame | None  # None for a picture that was not decoded.


class Readable(Protocol):
    def read(self, size: int, /) -> bytes: ...


@dataclass(frozen=True)
class TrackFormat:
    """What a container would have said about a track of bare packets."""

    codec: str
    sample_rate: int = 0
    channels: int = 0


class BarePacket(NamedTuple):
    """Coded media that came without a container."""

    kind: str
    microseconds: int
    data: bytes


class MediaDecoder:
    """Decodes one stream. A damaged packet is reported and skipped."""

    def __init__(
        self,
        live: bool = False,
        on_damage: Callable[[], None] = lambda: None,
        hardware: HWAccel | None = None,
        containers: str = CONTAINERS,
        may_decode: Callable[[int], bool] = lambda pixels: True,
        still_view: StillView | None = None,
    ) -> None:
        """`may_decode` is asked before each video packet, with the picture's size or 0."""
        self._may_decode, self._skipping = may_decode, False
        self._still_view = still_view
        self._live, self._hardware, self._containers = live, hardware, containers
        self._on_damage = on_damage
        self._clock = MediaClock(MAX_GAP)
        self._decoded = self._seen = False
        self._damage_run = 0
        self._cause = "it holds no whole frame (an MP4 must be fragmented, or have its index first)"

    def container(self, source: Readable, sound_only: bool = False) -> Iterator[TimedFrame]:
        with self._open(source) as container:
            yield from self.opened(container, sound_only)

    def opened(
        self, container: InputContainer | Feed, sound_only: bool = False
    ) -> Generator[TimedFrame, None, None]:
        if container.format.name == "mpegts" or isinstance(container, Feed):
            self._clock = MediaClock(MAX_BROADCAST_GAP)
        streams = [s for s in _main_streams(container) if s.type == "audio" or not sound_only]
        if not streams:
            raise BadInput("there is no audio track")
        for stream in streams:
            self._prepare(stream.codec_context)
        try:
            with closing(self._demux(container, streams)) as packets:
                for packet in packets:
                    yield from self._take(packet.stream.codec_context, packet, packet.is_keyframe)
        except FeedError:
            yield from self._held_frames(streams[0])  # They may show who cut the camera off.
            raise
        yield from self._held_frames(streams[0])
        for stream in streams:
            yield from self._decode(stream.codec_context, None, stream.time_base)
        self._require_frames()

    def packets(
        self, formats: Mapping[str, TrackFormat], packets: Iterable[BarePacket]
    ) -> Iterator[TimedFrame]:
        self._cause = "its packets hold no whole frame"
        codecs = {kind: self._codec(track) for kind, track in formats.items()}
        for bare in packets:
            # A copy. To free Python's bytes, a decoder's thread takes the GIL, and can deadlock.
            packet = av.Packet(len(bare.data))
            packet.update(bare.data)
            packet.pts, packet.time_base = bare.microseconds, MICROSECOND
            yield from self._take(codecs[bare.kind], packet, may_be_key=True)
        for codec in codecs.values():
            yield from self._decode(codec, None, MICROSECOND)
        self._require_frames()

    def _open(self, source: Readable) -> InputContainer:
        options = {"format_whitelist": self._containers, "protocol_whitelist": "none"}
        if self._live:
            options |= {"analyzeduration": "100000", "fpsprobesize": "0"}
        try:
            return av.open(
                source,
                "r",
                container_options=options,
                hwaccel=self._hardware,
            )
        except av.FFmpegError as error:
            raise BadInput(
                f"the bytes are not MPEG-TS, fragmented MP4 or WebM ({error.strerror})"
            ) from error

    def _demux(self, container: Any, streams: list[Stream]) -> Generator[Any, None, None]:
        while True:
            try:
                with closing(packets_of(container, streams)) as packets:
                    yield from (packet for packet in packets if packet.size)
                return
            except av.FFmpegError as error:
                self._require_frames()
                self._damaged(error.strerror)

    def _codec(self, track: TrackFormat) -> Any:
        codec: Any = av.CodecContext.create(track.codec, "r", self._hardware)
        if track.sample_rate:
            codec.sample_rate, codec.layout = track.sample_rate, f"{track.channels}c"
        self._prepare(codec)
        return codec

    def _prepare(self, codec: Any) -> None:
        if codec.type == "video":
            codec.options = {"max_pixels": str(MAX_PIXELS)}
            # Frame threads are faster, but each holds back one frame.
            codec.thread_type = "SLICE" if self._live else "AUTO"
            if self._live and 0 < codec.width * codec.height <= ONE_THREAD_PIXELS:
                codec.thread_count = 1

    def _take(self, codec: Any, packet: Any, may_be_key: bool) -> Iterator[TimedFrame]:
        if codec.type == "video":
            if not self._may_decode(codec.width * codec.height) or (
                self._skipping and not may_be_key
            ):
                self._skipping = self._decoded = True
                stamp = None if packet.pts is None else float(packet.pts * packet.time_base)
                time = self._clock.place("video", stamp, DEFAULT_FRAME_SECONDS)
                yield TimedFrame(time, DEFAULT_FRAME_SECONDS, None)
                return
            if self._skipping:
                self._skipping = False
                codec.flush_buffers()  # It then gives nothing until a keyframe.
            if self._still_view:
                decode = partial(self._frames_of, codec)
                frames = self._still_view.frames(packet, decode, codec.flush_buffers)
                yield from self._timed(frames, packet.time_base)
                return
        yield from self._decode(codec, packet, packet.time_base)

    def _held_frames(self, stream: Stream) -> Iterator[TimedFrame]:
        if self._still_view:
            frames = self._still_view.release(partial(self._frames_of, stream.codec_context))
            yield from self._timed(frames, stream.time_base)

    def _decode(self, codec: Any, packet: Any, time_base: Any) -> Iterator[TimedFrame]:
        return self._timed(self._frames_of(codec, packet), time_base)

    def _frames_of(self, codec: Any, packet: Any) -> list[Any]:
        try:
            frames: list[Any] = codec.decode(packet)
        except av.FFmpegError as error:
            # After a good frame, such a size is likelier to be damage.
            if codec.type == "video" and not self._seen and _is_too_large(codec, error):
                raise BadInput(f"the picture is over the limit of {MAX_PIXELS} pixels") from error
            self._damaged(f"{codec.name}: {error.strerror}")
            return []
        # A decoder hides what damage it can, and only marks the frame.
        if (packet and packet.is_corrupt) or any(frame.is_corrupt for frame in frames):
            self._on_damage()
        return frames

    def _timed(self, frames: Iterable[Frame], time_base: Any) -> Iterator[TimedFrame]:
        for frame in frames:
            self._decoded, self._damage_run = True, 0
            if isinstance(frame, av.AudioFrame):
                kind, duration = "audio", frame.samples / frame.sample_rate
            else:
                kind, self._seen = "video", True
                duration = float((frame.duration or 0) * time_base) or DEFAULT_FRAME_SECONDS
            duration = min(max(duration, 0.0), MAX_GAP)
            stamp = None if frame.pts is None else float(frame.pts * time_base)
            yield TimedFrame(self._clock.place(kind, stamp, duration), duration, frame)

    def _damaged(self, cause: str | None) -> None:
        self._on_damage()
        self._cause = cause or self._cause
        self._damage_run += 1
        if self._damage_run >= MAX_DAMAGE_RUN:
            raise BadInput(f"{MAX_DAMAGE_RUN} packets in a row could not be decoded: {cause}")

    def _require_frames(self) -> None:
        if not self._decoded:
            raise BadInput(f"the media could not be decoded: {self._cause}")


def _is_too_large(codec: Any, error: av.FFmpegError) -> bool:
    """The JPEG decoder forgets a size that it has refused."""
    refused = codec.name == "mjpeg" and isinstance(error, av.ArgumentError)
    return refused or codec.width * codec.height > MAX_PIXELS


def _main_streams(container: InputContainer | Feed) -> list[Stream]:
    video = main_video(container)
    for stream in video:
        if (codec := stream.codec_context) and codec.width * codec.height > MAX_PIXELS:
            raise BadInput(
                f"the picture is {codec.width}x{codec.height}; the limit is {MAX_PIXELS} pixels"
            )
    streams: list[Stream] = [*video, *main_audio(container)]
    if not streams:
        raise BadInput("the container has no video or audio track that can be decoded")
    if streams[0].codec_context is None:
        raise BadInput("there is no decoder for the video track's codec")
    return streams


def hardware_decoder(kind: str) -> HWAccel | None:
    """Opens the device once, so that a wrong setting stops the server and not each stream. A codec
    that the device lacks is decoded in software."""
    if kind == "off":
        return None
    if kind not in (kinds := hwdevices_available()):
        choices = ", ".join(["off", *kinds])
        raise BadSetup(f"hardware_decoding = {kind!r}: this PyAV has only {choices}")
    hardware = HWAccel(kind, allow_software_fallback=True)
    try:
        if not av.CodecContext.create("h264", "r", hardware).is_hwaccel:
            raise BadSetup(f"hardware_decoding = {kind!r}: it cannot decode H.264")
    except av.FFmpegError as error:
        raise BadSetup(f"hardware_decoding = {kind!r}: no such device can be opened") from error
    return hardware


def decode_file(path: Path, sound_only: bool = False) -> Iterator[TimedFrame]:
    decoder = MediaDecoder(containers=f"{CONTAINERS},{OLDER_CONTAINERS}")
    with path.open("rb") as file:
        try:
            yield from decoder.container(file, sound_only)
        except BadInput as error:
            raise BadInput(f"{path}: {error}") from error
