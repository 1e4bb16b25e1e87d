"""A decoded frame, scaled and turned upright only when a model asks for it."""

import threading

import av
import numpy as np
from av.sidedata.sidedata import Type as SideData
from av.video.reformatter import VideoReformatter


class _Scalers(threading.local):
    """Setting a scaler up costs more than using it, so each thread keeps one for each size."""

    def __init__(self) -> None:
        self.by_size: dict[int, VideoReformatter] = {}


_scalers = _Scalers()


class Picture:
    def __init__(self, frame: av.VideoFrame) -> None:
        self._frame = frame
        self._sizes: dict[int, np.ndarray] = {}

    def rgb(self, size: int) -> np.ndarray:
        """(size, size, 3) uint8. The whole view is squeezed in, so that nothing is cropped away."""
        if size not in self._sizes:
            scaler = _scalers.by_size.setdefault(size, VideoReformatter())
            scaled = scaler.reformat(
                self._frame, size, size, "rgb24", interpolation="BICUBIC", threads=1
            )
            self._sizes[size] = np.ascontiguousarray(self._upright(scaled.to_ndarray()))
        return self._sizes[size]

    def _upright(self, pixels: np.ndarray) -> np.ndarray:
        matrix = self._frame.side_data.get(SideData.DISPLAYMATRIX)
        if matrix is None:
            return pixels
        # The matrix shows pixel (x, y) at (a x + c y, b x + d y).
        a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
        if abs(b) > abs(a):
            pixels, a, d = pixels.swapaxes(0, 1), c, b
        return pixels[:: -1 if d < 0 else 1, :: -1 if a < 0 else 1]
