"""Remuxes whatever FFmpeg can read as a Matroska stream, which a server can read as it arrives."""

from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from fractions import Fraction
from itertools import chain, islice
from typing import Any

import av
from av.container import InputContainer, OutputContainer

from earsight_protos.media.chunks import ChunkWriter
from earsight_protos.media.feeds import Feed, packets_of
from earsight_protos.media.orientation import Orientation
from earsight_protos.media.resampling import Resampler
from earsight_protos.media.tracks import main_audio, main_video

from .pacing import Pacer

MUXER_OPTIONS = {
    "live": "1",
    "cluster_time_limit": "0",
    "flush_packets": "1",
    "max_interleave_delta": "500000",
}
# Copied as they are. Anything else, such as a webcam's raw frames, is coded as JPEG or PCM.
COPIED = {
    *("h264", "hevc", "av1", "vp8", "vp9", "mpeg2video", "mpeg4", "mjpeg", "prores"),
    *("aac", "ac3", "eac3", "flac", "mp2", "mp3", "opus", "vorbis", "pcm_s16le"),
}
MAX_LEAP = 10.0  # Seconds. A live source's timestamp that leaps further is a splice, not a pause.
MAX_EARLY_PACKETS = 2000  # About half a minute.

MediaInput = InputContainer | Feed


class _OutputTrack:
    """One stream on its way to the muxer, which refuses timestamps that are absent or step back."""

    def __init__(self, stream: Any, output: OutputContainer, live: bool, header: bytes) -> None:
        codec = stream.codec_context.codec.canonical_name
        # MPEG-TS carries AAC without the header that Matroska needs.
        self._copied = codec in COPIED and (codec != "aac" or bool(stream.codec_context.extradata))
        self._trimmed = len(stream.index_entries) and stream.index_entries[0].is_discard
        self._max_leap = MAX_LEAP if live else float("inf")
        self._shift = 0.0
        self._last: float | None = None
        self._step = 1 / float(getattr(stream, "guessed_rate", None) or 25)
        self._out: Any
        if self._copied:
            self._out = output.add_stream_from_template(stream, opaque=True)
            if stream.type == "video" and header:
                self._out.codec_context.extradata = header
            if stream.type == "video" and not stream.codec_context.width:
                # No keyframe had come. The muxer wants a size; the decoder finds the true one.
                self._out.codec_context.width = self._out.codec_context.height = 16
        elif stream.type == "video":
            self._out = output.add_stream("mjpeg", options={"qmin": "3", "qmax": "3"})
            encoder = self._out.codec_context
            encoder.width, encoder.height = stream.codec_context.width, stream.codec_context.height
            encoder.pix_fmt, encoder.time_base = "yuvj420p", Fraction(1, 1000)
        else:
            # Mixed here, channels that are out of phase would cancel. The server mixes safely.
            layout, rate = stream.codec_context.layout.name, stream.codec_context.rate
            self._out = output.add_stream("pcm_s16le", rate, layout=layout)
            self._resampler = Resampler("s16", layout, rate)

    def packets(self, packet: Any) -> Iterator[Any]:
        if not self._copied:
            # As on the server, a damaged packet costs only itself.
            with suppress(av.FFmpegError, ValueError):
                for frame in packet.decode():
                    if isinstance(frame, av.VideoFrame):
                        yield from self._out.encode(Orientation.from_metadata(frame).apply(frame))
                    else:
                        for resampled in self._resampler.resample(frame):
                            yield from self._out.encode(resampled)
        elif packet.size and not (packet.is_discard and packet.stream.type == "audio"):
            packet.stream = self._out
            yield packet

    def fix_timestamps(self, packet: Any) -> float:
        """Mends the packet's timestamps, and returns its time in seconds."""
        if self._trimmed and packet.dts is not None:
            # A trimmed MP4 keeps frames from before its start, which later ones are built on.
            packet.dts, packet.pts = max(packet.dts, 0), max(packet.pts, 0)
        base = float(packet.time_base)  # Fractions would take most of the time of a remux.
        given = packet.pts if packet.dts is None else packet.dts
        expected = 0.0 if self._last is None else self._last + self._step
        due = expected if given is None else given * base + self._shift
        if self._last is not None and not 0 <= due - self._last <= self._max_leap:
            self._shift, due = self._shift + expected - due, expected
        delay = 0 if given is None or packet.pts is None else max(packet.pts - given, 0)
        if packet.dts is not None or given is None:
            self._last = due
            packet.dts = round(due / base)
        packet.pts = round(due / base) + delay
        self._step = (packet.duration or 0) * base or self._step
        return due


def usable_streams(source: MediaInput) -> list[Any]:
    video = [stream for stream in main_video(source) if stream.codec_context]
    return [*video, *(stream for stream in main_audio(source) if stream.codec_context.rate)]


def _until_header(first: Any, packets: Iterator[Any]) -> tuple[list[Any], bytes | None]:
    """Matroska begins with the video's parameters. A stream that was joined between keyframes may
    not have given them yet: then the next keyframe does, or None says that there is none."""
    codec, early = first.codec_context, []
    if codec.codec.canonical_name not in ("h264", "hevc") or codec.extradata:
        return [], b""
    for packet in islice(packets, MAX_EARLY_PACKETS):
        if packet.stream is not first:
            early.append(packet)
        elif packet.is_keyframe:
            return [*early, packet], bytes(packet)
    return early, None


def remux(source: MediaInput, live: bool, paced: bool) -> Generator[bytes, None, None]:
    """With `paced`, each packet is held back until its own time has come."""
    sink, streams = ChunkWriter(), usable_streams(source)
    pacer = Pacer()
    packets = packets_of(source, streams)
    with (
        av.open(sink, "w", "matroska", container_options=MUXER_OPTIONS) as output,
        closing(packets),
    ):
        early, header = _until_header(streams[0], packets)
        streams = streams[1:] if header is None and len(streams) > 1 else streams
        tracks = {
            stream.type: _OutputTrack(stream, output, live, header or b"") for stream in streams
        }
        for read in chain(early, packets):
            if not (track := tracks.get(read.stream.type)):
                continue
            for packet in track.packets(read):
                due = track.fix_timestamps(packet)
                if paced:
                    pacer.wait_until(due)
                output.mux(packet)
            yield sink.take()
    yield sink.take()
