"""A decoded frame, which is scaled, turned upright and masked only when it is asked for."""

import threading
from collections.abc import Sequence
from functools import cache

import av
import numpy as np
from av.video.reformatter import VideoReformatter
from PIL import Image

from earsight_protos.media.jpeg import fitted_size, frame_to_jpeg
from earsight_protos.media.orientation import Orientation

from . import hdr
from .box import WHOLE, Box
from .framing import AS_STORED, Framing

MAX_JPEG_SIDE = 1280
MAX_CROPPED_SIDE = 1280  # Of the whole picture that crops are cut from.


class _Scalers(threading.local):
    """Setting a scaler up costs more than using it, so each thread keeps one for each size."""

    def __init__(self) -> None:
        self.by_size: dict[tuple[int, int], VideoReformatter] = {}


_scalers = _Scalers()


class Picture:
    def __init__(self, frame: av.VideoFrame, framing: Framing = AS_STORED) -> None:
        self._frame, self._framing = frame, framing
        self._sizes: dict[int, np.ndarray] = {}
        self._lock = threading.Lock()  # PyAV changes a frame's tags while it scales it.

    @property
    def longest_side(self) -> int:
        return max(self._frame.width, self._frame.height)

    @property
    def size(self) -> tuple[int, int]:
        """Its width and height, once it is upright."""
        return self._turned(self._frame.width, self._frame.height)

    def rgb(self, size: int) -> np.ndarray:
        """(size, size, 3) uint8. The whole view is squeezed in, so that nothing is cropped away."""
        if size not in self._sizes:
            self._sizes[size] = self.resized(size, size)
        return self._sizes[size]

    def resized(self, width: int, height: int) -> np.ndarray:
        """(height, width, 3) uint8, of the whole view. Keep to a few sizes: each keeps a scaler."""
        stored = self._turned(width, height)
        return self._scaled(_scalers.by_size.setdefault(stored, VideoReformatter()), *stored)

    def crop(self, box: Box, size: int) -> np.ndarray:
        return self.crops([box], size)[0]

    def crops(self, boxes: Sequence[Box], size: int) -> list[np.ndarray]:
        """(size, size, 3) uint8 for each box, whose part of the view is squeezed in. The whole
        view is always the one array that `rgb` gives."""
        large = cache(lambda: Image.fromarray(self.within(MAX_CROPPED_SIDE)))

        def cut(box: Box) -> np.ndarray:
            part = box.pixels(*large().size)
            return np.asarray(large().resize((size, size), Image.Resampling.BILINEAR, part))

        return [self.rgb(size) if box == WHOLE else cut(box) for box in boxes]

    def within(self, longest: int) -> np.ndarray:
        """(height, width, 3) uint8, in its own proportions, and never enlarged."""
        size = fitted_size(self._frame.width, self._frame.height, longest)
        return self._scaled(VideoReformatter(), *size)

    def jpeg(self) -> bytes:
        return frame_to_jpeg(av.VideoFrame.from_ndarray(self.within(MAX_JPEG_SIDE)))

    @property
    def _orientation(self) -> Orientation:
        with self._lock:
            return self._framing.orientation or Orientation.from_metadata(self._frame)

    def _turned(self, width: int, height: int) -> tuple[int, int]:
        return (height, width) if self._orientation.transposed else (width, height)

    def _scaled(self, scaler: VideoReformatter, width: int, height: int) -> np.ndarray:
        with self._lock:
            curve = hdr.CURVES.get(self._frame.color_trc)
            format = "rgb24" if curve is None else "rgb48le"
            pixels = scaler.reformat(
                self._frame, width, height, format, interpolation="BICUBIC", threads=1
            ).to_ndarray()
        orientation = self._orientation
        pixels = pixels if curve is None else hdr.standard(pixels, curve)
        pixels = pixels.swapaxes(0, 1) if orientation.transposed else pixels
        pixels = pixels[:: -1 if orientation.flipped else 1, :: -1 if orientation.mirrored else 1]
        return self._framing.masked(np.ascontiguousarray(pixels))
