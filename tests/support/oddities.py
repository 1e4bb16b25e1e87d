"""Makes the odd files that real devices write."""

import io
import itertools
import struct
from fractions import Fraction

import av
import numpy as np

from tests.support import media

TO_BT2020 = np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.088, 0.8956]])
PQ, HLG, BT2020 = 16, 18, 9
# FFmpeg 9.1's default AAC coder never returns from some beeps that follow digital silence.
AAC = {"aac_coder": "twoloop"}


def restamped(data, stamp, format="mpegts", keep=lambda packet, seconds: True):
    """The same packets, each at stamp(its time), with no check of their order."""
    pieces = []
    with av.open(io.BytesIO(data)) as source:
        origin, output, shift = (source.start_time or 0) / av.time_base, None, None
        for packet in (each for each in source.demux() if each.size):
            seconds = float(packet.dts * packet.time_base) - origin
            if not keep(packet, seconds):
                continue
            if (wanted := round(stamp(seconds) - seconds, 3)) != shift:  # A muxer takes no leap.
                output and output.close()
                pieces.append(io.BytesIO())
                shift, output = wanted, av.open(pieces[-1], "w", format)
                streams = {s.index: output.add_stream_from_template(s) for s in source.streams}
            ticks = round(shift / packet.time_base)
            packet.pts, packet.dts = packet.pts + ticks, packet.dts + ticks
            packet.stream = streams[packet.stream.index]
            output.mux(packet)
        output.close()
    return b"".join(piece.getvalue() for piece in pieces)


def video(frames, times, codec="libx264", format="matroska", options=None, **settings):
    file = io.BytesIO()
    with av.open(file, "w", format) as output:
        stream = output.add_stream(codec, width=frames[0].width, height=frames[0].height)
        stream.codec_context.time_base, stream.options = Fraction(1, 1000), options or {}
        for name, value in settings.items():
            setattr(stream.codec_context, name, value)
        for frame, time in zip(frames, times, strict=True):
            frame.pts, frame.time_base = round(time * 1000), Fraction(1, 1000)
            output.mux(stream.encode(frame))
        output.mux(stream.encode())
    return file.getvalue()


def frame(name, width=media.WIDTH, height=media.HEIGHT):
    return av.VideoFrame.from_ndarray(media.photo(name)).reformat(width, height)


def hdr_frame(name, transfer):
    nits = 203 * (media.photo(name) / 255) ** 2.4 @ TO_BT2020.T
    if transfer == PQ:
        power = (nits / 10_000) ** 0.1593017578125
        signal = ((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375
    else:
        light = 12 * (nits / 1000) ** (1 / 1.2)
        log = 0.17883277 * np.log(np.maximum(light, 1) - 0.28466892) + 0.55991073
        signal = np.where(light <= 1, np.sqrt(light) / 2, log)
    rgb = av.VideoFrame.from_ndarray((signal * 65535).astype(np.uint16), "rgb48le")
    made = rgb.reformat(format="yuv420p10le", dst_colorspace=BT2020, dst_color_range="MPEG")
    made.color_trc, made.color_primaries = transfer, BT2020
    return made


def sound(samples, rate, layout, format="mpegts", codec="aac", cover=False):
    file = io.BytesIO()
    with av.open(file, "w", format) as output:
        stream = output.add_stream(codec, rate, AAC if codec == "aac" else {}, layout=layout)
        if cover:
            art = output.add_stream("mjpeg", width=media.WIDTH, height=media.HEIGHT)
            art.pix_fmt, art.disposition = "yuvj420p", av.stream.Disposition.attached_pic
            output.mux([*art.encode(frame("chelsea")), *art.encode()])
        whole = av.AudioFrame.from_ndarray(samples[None].astype(np.float32), "fltp", "mono")
        whole.sample_rate, whole.pts = rate, 0
        output.mux([*stream.encode(whole), *stream.encode()])
    return file.getvalue()


def tracks(sounds, format, default):
    """Several sound tracks, of which the one numbered `default` is marked so."""
    file = io.BytesIO()
    with av.open(file, "w", format) as output:
        streams = [output.add_stream("aac", media.RATE, AAC, layout="mono") for _ in sounds]
        streams[default].disposition = av.stream.Disposition.default
        for stream, samples in zip(streams, sounds, strict=True):
            whole = av.AudioFrame.from_ndarray(samples[None].astype(np.float32), "fltp", "mono")
            whole.sample_rate, whole.pts = media.RATE, 0
            output.mux([*stream.encode(whole), *stream.encode()])
    return file.getvalue()


def _box(kind, *parts):
    body = b"".join(parts)
    return struct.pack(">I4s", len(body) + 8, kind) + body


def tiled_heic(pixels):
    """A grid of two tiles, as phones save. pi-heif cannot write, so the boxes are made here."""
    height, width, _ = pixels.shape
    items = [struct.pack(">4B2H", 0, 0, 0, 1, width, height)]
    for half in np.hsplit(pixels, 2):
        tile = av.VideoFrame.from_ndarray(np.ascontiguousarray(half))
        data = video([tile], [0], "libx265", "mp4", {"x265-params": "log-level=none:info=0"})
        with av.open(io.BytesIO(data)) as source:
            parameters = source.streams.video[0].codec_context.extradata
            items.append(bytes(next(source.demux())))
    plain, pack = bytes(4), struct.pack
    kinds = enumerate((b"grid", b"hvc1", b"hvc1"), 1)
    entries = [_box(b"infe", pack(">4B2H4sx", 2, 0, 0, n > 1, n, 0, kind)) for n, kind in kinds]
    sizes = [_box(b"ispe", plain, pack(">2I", each, height)) for each in (width, width // 2)]
    uses = pack(">IHBB", 3, 1, 1, 1) + b"".join(pack(">H3B", n, 2, 2, 0x83) for n in (2, 3))
    brand = _box(b"ftyp", b"heic", plain, b"mif1heic")
    starts = itertools.accumulate(map(len, items), initial=len(brand) + 8)
    places = [pack(">3H2I", n, 0, 1, next(starts), len(item)) for n, item in enumerate(items, 1)]
    properties = _box(b"ipco", *sizes, _box(b"hvcC", parameters))
    meta = [
        _box(b"hdlr", plain, plain, b"pict", bytes(13)),
        _box(b"pitm", plain, pack(">H", 1)),
        _box(b"iloc", plain, pack(">2BH", 0x44, 0, 3), *places),
        _box(b"iinf", plain, pack(">H", 3), *entries),
        _box(b"iref", plain, _box(b"dimg", pack(">4H", 1, 2, 2, 3))),
        _box(b"iprp", properties, _box(b"ipma", plain, uses)),
    ]
    return brand + _box(b"mdat", *items) + _box(b"meta", plain, *meta)
