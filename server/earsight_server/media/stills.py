"""Decodes one image."""

import threading

import av

from earsight_protos.media.images import BadImage, read_image
from earsight_server.errors import BadInput

from .picture import Picture

KEPT_SIDE = 1600  # Enough for the small print of a page.

# A small file can hold a huge picture, and every stream may send one.
_decoding = threading.Semaphore(2)


def still(data: bytes) -> Picture:
    try:
        with _decoding:
            return Picture(av.VideoFrame.from_image(read_image(data, KEPT_SIDE)))
    except BadImage as error:
        raise BadInput(f"the image {error}") from None
