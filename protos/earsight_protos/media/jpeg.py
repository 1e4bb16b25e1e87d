"""Makes a JPEG of a frame."""

from fractions import Fraction

import av

COARSEST = 31


def fitted(width: int, height: int, longest: int) -> tuple[int, int]:
    """Even sides in the same proportion, never enlarged."""
    scale = min(1, longest / max(width, height)) / 2
    return 2 * max(1, round(width * scale)), 2 * max(1, round(height * scale))


def jpeg(frame: av.VideoFrame, coarseness: int = 4) -> bytes:
    """`coarseness` is the quantiser, from 2 to COARSEST."""
    codec = av.CodecContext.create("mjpeg", "w")
    codec.width, codec.height, codec.pix_fmt = frame.width, frame.height, "yuvj420p"
    codec.time_base, codec.thread_count = Fraction(1), 1
    codec.qmin = codec.qmax = coarseness
    # JPEG has one matrix and one range, whatever the frame's own are.
    frame = frame.reformat(format="yuvj420p", dst_colorspace="ITU601", dst_color_range="JPEG")
    return b"".join(map(bytes, codec.encode(frame)))
