"""Decodes one image."""

import io
import threading

import av
import numpy as np

from .errors import BadInput
from .picture import Picture

FORMATS = "jpeg_pipe,png_pipe,webp_pipe,mjpeg"
MAX_PIXELS = 64 * 2**20
KEPT_SIDE = 1024  # As much as the tiles hold.

# A small file can hold a huge picture, and every stream may send one.
_decoding = threading.Semaphore(2)


def still(data: bytes) -> Picture:
    with _decoding:
        frame = _decoded(data)
        clear = frame.format.has_palette or any(each.is_alpha for each in frame.format.components)
        size = min(frame.width, KEPT_SIDE), min(frame.height, KEPT_SIDE)
        frame = frame.reformat(*size, "rgba" if clear else "rgb24", interpolation="BICUBIC")
    if clear:  # Black print on nothing would be black on black.
        pixels = frame.to_ndarray()
        on_white = 255 - (255 - pixels[..., :3]) * pixels[..., 3:].astype(np.uint16) // 255
        frame = av.VideoFrame.from_ndarray(on_white.astype(np.uint8))
    return Picture(frame)


def _decoded(data: bytes) -> av.VideoFrame:
    limit = {"max_pixels": str(MAX_PIXELS)}
    only = {"format_whitelist": FORMATS, "protocol_whitelist": "none"}
    probing = limit | {"skip_frame": "all"}  # Or the image would be decoded twice.
    try:
        with av.open(io.BytesIO(data), "r", container_options=only, options=probing) as container:
            container.streams.video[0].codec_context.options = limit
            return next(container.decode(video=0))
    except (av.FFmpegError, IndexError, StopIteration):
        raise BadInput("the image is not a JPEG, PNG or WebP of at most 64 megapixels") from None
