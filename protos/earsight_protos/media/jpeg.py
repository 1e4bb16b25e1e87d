"""Makes a JPEG of a frame."""

from fractions import Fraction

import av

MAX_QUANTISER = 31


def fitted_size(width: int, height: int, longest: int) -> tuple[int, int]:
    """Even sides in the same proportion, never enlarged."""
    scale = min(1, longest / max(width, height)) / 2
    return 2 * max(1, round(width * scale)), 2 * max(1, round(height * scale))


def frame_to_jpeg(frame: av.VideoFrame, quantiser: int = 4) -> bytes:
    """`quantiser` is from 2, the finest, to MAX_QUANTISER."""
    codec = av.CodecContext.create("mjpeg", "w")
    codec.width, codec.height, codec.pix_fmt = frame.width, frame.height, "yuvj420p"
    codec.time_base, codec.thread_count = Fraction(1), 1
    codec.qmin = codec.qmax = quantiser
    # JPEG has one matrix and one range, whatever the frame's own are.
    frame = frame.reformat(format="yuvj420p", dst_colorspace="ITU601", dst_color_range="JPEG")
    return b"".join(map(bytes, codec.encode(frame)))
