"""A decoded frame, which is scaled, turned upright and masked only when it is asked for."""

import threading

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from earsight_protos.media.jpeg import fitted_size, frame_to_jpeg
from earsight_protos.media.orientation import Orientation

from . import hdr
from .framing import AS_STORED, Framing

MAX_JPEG_SIDE = 1280


class _Scalers(threading.local):
    """Setting a scaler up costs more than using it, so each thread keeps one for each size."""

    def __init__(self) -> None:
        self.by_size: dict[int, VideoReformatter] = {}


_scalers = _Scalers()


class Picture:
    def __init__(self, frame: av.VideoFrame, framing: Framing = AS_STORED) -> None:
        self._frame, self._framing = frame, framing
        self._sizes: dict[int, np.ndarray] = {}
        self._lock = threading.Lock()  # PyAV changes a frame's tags while it scales it.

    @property
    def longest_side(self) -> int:
        return max(self._frame.width, self._frame.height)

    def rgb(self, size: int) -> np.ndarray:
        """(size, size, 3) uint8. The whole view is squeezed in, so that nothing is cropped away."""
        if size not in self._sizes:
            scaler = _scalers.by_size.setdefault(size, VideoReformatter())
            self._sizes[size] = self._scaled(scaler, size, size)
        return self._sizes[size]

    def within(self, longest: int) -> np.ndarray:
        """(height, width, 3) uint8, in its own proportions, and never enlarged."""
        size = fitted_size(self._frame.width, self._frame.height, longest)
        return self._scaled(VideoReformatter(), *size)

    def jpeg(self) -> bytes:
        return frame_to_jpeg(av.VideoFrame.from_ndarray(self.within(MAX_JPEG_SIDE)))

    def _scaled(self, scaler: VideoReformatter, width: int, height: int) -> np.ndarray:
        with self._lock:
            curve = hdr.CURVES.get(self._frame.color_trc)
            format = "rgb24" if curve is None else "rgb48le"
            pixels = scaler.reformat(
                self._frame, width, height, format, interpolation="BICUBIC", threads=1
            ).to_ndarray()
            orientation = self._framing.orientation or Orientation.from_metadata(self._frame)
        pixels = pixels if curve is None else hdr.standard(pixels, curve)
        pixels = pixels.swapaxes(0, 1) if orientation.transposed else pixels
        pixels = pixels[:: -1 if orientation.flipped else 1, :: -1 if orientation.mirrored else 1]
        return self._framing.masked(np.ascontiguousarray(pixels))
