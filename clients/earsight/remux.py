"""Rewraps whatever FFmpeg can read as a Matroska stream, which a server can read as it arrives."""

import time
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from fractions import Fraction
from typing import Any

import av
from av.container import InputContainer, OutputContainer
from av.stream import Disposition

from earsight_protos.feeds import Feed
from earsight_protos.turn import Turn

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

Opened = InputContainer | Feed


class _Sink:
    def __init__(self) -> None:
        self._pieces: list[bytes] = []

    def write(self, data: bytes) -> int:
        self._pieces.append(bytes(data))
        return len(data)

    def take(self) -> bytes:
        pieces, self._pieces = self._pieces, []
        return b"".join(pieces)


class _Track:
    """One stream on its way to the muxer, which refuses timestamps that are absent or step back."""

    def __init__(self, stream: Any, output: OutputContainer, live: bool) -> None:
        codec = stream.codec_context.codec.canonical_name
        # MPEG-TS carries AAC without the header that Matroska needs.
        self._copied = codec in COPIED and (codec != "aac" or bool(stream.codec_context.extradata))
        self._trimmed = len(stream.index_entries) and stream.index_entries[0].is_discard
        self._max_leap = MAX_LEAP if live else float("inf")
        self._shift = Fraction(0)
        self._last: Fraction | None = None
        self._step = 1 / Fraction(getattr(stream, "guessed_rate", None) or 25)
        self._out: Any
        if self._copied:
            self._out = output.add_stream_from_template(stream, opaque=True)
            if stream.type == "video" and not stream.width:
                # No keyframe has come yet. The muxer wants a size, and the decoder finds the true one.
                self._out.codec_context.width = self._out.codec_context.height = 16
        elif stream.type == "video":
            self._out = output.add_stream("mjpeg", options={"qmin": "3", "qmax": "3"})
            self._out.width, self._out.height = stream.width, stream.height
            self._out.pix_fmt, self._out.codec_context.time_base = "yuvj420p", Fraction(1, 1000)
        else:
            self._out = output.add_stream("pcm_s16le", stream.rate, layout="mono")

    def packets(self, packet: Any) -> Iterator[Any]:
        if not self._copied:
            # As on the server, a damaged packet costs only itself.
            with suppress(av.FFmpegError, ValueError):
                for frame in packet.decode():
                    if isinstance(frame, av.VideoFrame):
                        frame = Turn.stored(frame).frame(frame)
                    yield from self._out.encode(frame)
        elif packet.size and not (packet.is_discard and packet.stream.type == "audio"):
            packet.stream = self._out
            yield packet

    def stamp(self, packet: Any) -> float:
        """Mends the packet's timestamps, and returns its time in seconds."""
        if self._trimmed and packet.dts is not None:
            # A trimmed MP4 keeps frames from before its start, which later ones are built on.
            packet.dts, packet.pts = max(packet.dts, 0), max(packet.pts, 0)
        base, given = packet.time_base, packet.pts if packet.dts is None else packet.dts
        expected = Fraction(0) if self._last is None else self._last + self._step
        due = expected if given is None else given * base + self._shift
        if self._last is not None and not 0 <= due - self._last <= self._max_leap:
            self._shift, due = self._shift + expected - due, expected
        delay = 0 if given is None or packet.pts is None else max(packet.pts - given, 0)
        if packet.dts is not None or given is None:
            self._last = due
            packet.dts = round(due / base)
        packet.pts = round(due / base) + delay
        self._step = (packet.duration or 0) * base or self._step
        return float(due)


def usable_streams(source: Opened) -> list[Any]:
    video = [s for s in source.streams.video if not s.disposition & Disposition.attached_pic]
    # A camera may declare a sound track and send nothing on it.
    audio = [s for s in source.streams.audio if s.codec_context and s.rate]
    return [*(stream for stream in video[:1] if stream.codec_context), *audio[:1]]


def remux(source: Opened, live: bool, paced: bool) -> Generator[bytes, None, None]:
    """With `paced`, each packet is held back until its own time has come."""
    sink, streams = _Sink(), usable_streams(source)
    origin: float | None = None
    packets: Any = source.demux(streams)
    with (
        av.open(sink, "w", "matroska", container_options=MUXER_OPTIONS) as output,
        closing(packets),
    ):
        tracks = {stream.type: _Track(stream, output, live) for stream in streams}
        for read in packets:
            track = tracks[read.stream.type]
            for packet in track.packets(read):
                due = track.stamp(packet)
                if paced:
                    origin = time.monotonic() - due if origin is None else origin
                    time.sleep(max(0, origin + due - time.monotonic()))
                output.mux(packet)
            yield sink.take()
    yield sink.take()
