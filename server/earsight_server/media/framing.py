"""How a source's pictures are turned, and which parts of them are hidden."""

from dataclasses import dataclass, field

import numpy as np

from earsight_protos.media.orientation import Orientation

Polygon = tuple[tuple[float, float], ...]  # Corners, as shares of the upright width and height.
BLEED = 2  # How many pixels a bicubic scaler spreads what lies under a mask.


@dataclass(frozen=True)
class Framing:
    orientation: Orientation | None = None  # In place of the metadata's.
    masks: tuple[Polygon, ...] = ()
    _hidden: dict[tuple[int, ...], np.ndarray] = field(default_factory=dict, compare=False)

    def masked(self, pixels: np.ndarray) -> np.ndarray:
        """A mask takes the mean colour of the rest. A black one would be described, and a grey one
        would keep a dark view from being dark."""
        if not self.masks:
            return pixels
        if pixels.shape not in self._hidden:
            self._hidden[pixels.shape] = _covered(self.masks, *pixels.shape[:2])
        hidden = self._hidden[pixels.shape]
        stride = max(1, len(pixels) // 64)
        shown = pixels[::stride, ::stride][~hidden[::stride, ::stride]]
        pixels = pixels.copy()  # It can be the decoder's own memory.
        pixels[hidden] = shown.mean(0) if len(shown) else 0
        return pixels


AS_STORED = Framing()


def _covered(masks: tuple[Polygon, ...], height: int, width: int) -> np.ndarray:
    x, y = np.arange(width) + 0.5, np.arange(height)[:, None] + 0.5
    hidden = np.zeros((height, width), bool)
    for mask in masks:
        corners = np.array(mask) * (width, height)
        inside = np.zeros_like(hidden)
        for (x0, y0), (x1, y1) in zip(corners, np.roll(corners, 1, 0), strict=True):
            if y0 != y1:
                inside ^= ((y0 > y) != (y1 > y)) & (x < x0 + (y - y0) * (x1 - x0) / (y1 - y0))
            # The outline too, since a thin mask can miss every pixel's centre.
            along = np.linspace((x0, y0), (x1, y1), 2 * (width + height)).astype(int)
            hidden[along[:, 1].clip(0, height - 1), along[:, 0].clip(0, width - 1)] = True
        hidden |= inside
    for _ in range(BLEED):
        for view in (hidden, hidden.T):
            view[1:] |= view[:-1].copy()
            view[:-1] |= view[1:].copy()
    return hidden
