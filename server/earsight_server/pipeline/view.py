"""What a thumbnail tells without any network: whether a view is usable, and whether it changed."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from earsight_protos.statuses import Code

from .picture import Picture

SIZE = 64
BLOCK = 4
# All in 8-bit levels. Percentiles, so that a burnt-in clock or one lamp decides nothing.
DARK_BELOW, DIM_BELOW = 24, 60
FLAT_BELOW = 16
BLURRED_BELOW = 4.5
CHANGED_ABOVE = 7.0
MAX_GAIN = 1.3  # A change of exposure up to this factor is no change of view.
BARELY = 0.8
RELIT_ABOVE = 3.0
# Under another light, a patch's contrast can change by a factor, with a share unexplained.
MAX_SLOPE, UNEXPLAINED, PATCH_NOISE = 2.5, 0.6, 0.03
_PLANE = np.column_stack([np.ones(4 * BLOCK**2), *np.indices((2 * BLOCK,) * 2).reshape(2, -1)])
_PLANE_FIT = np.linalg.pinv(_PLANE)

CLEAR = Code.CLEAR
SECONDS_TO_REPORT: dict[str, float] = {
    Code.TOO_DARK: 1.0,
    Code.COVERED: 1.0,
    Code.BLURRED: 2.0,
    CLEAR: 0.5,
}
BARELY_CLEAR_SECONDS = 10.0  # Or a view on the edge of darkness would be reported again and again.


@dataclass(frozen=True)
class View:
    condition: str  # A status code.
    sharpness: float
    blocks: np.ndarray  # The mean colour of each block of the thumbnail.
    gray: np.ndarray  # The thumbnail.
    barely: bool  # Whether a little less light would make it unusable.

    @classmethod
    def of(cls, picture: Picture) -> Self:
        pixels = picture.rgb(SIZE).astype(np.float32)
        gray = pixels.mean(2)
        around = gray[:-2, 1:-1] + gray[2:, 1:-1] + gray[1:-1, :-2] + gray[1:-1, 2:]
        sharpness = float(np.percentile(np.abs(gray[1:-1, 1:-1] - around / 4), 99))
        low, high = np.percentile(gray, [2, 98])
        barely = _condition(BARELY * sharpness, BARELY * low, BARELY * high) != CLEAR
        side = SIZE // BLOCK
        blocks = pixels.reshape(side, BLOCK, side, BLOCK, 3).mean((1, 3))
        return cls(_condition(sharpness, low, high), sharpness, blocks, gray, barely)

    def change_from(self, other: "View") -> float:
        return float(self.changes_from(other).max())

    def changes_from(self, other: "View") -> np.ndarray:
        """Of each block, with exposure evened out."""
        gain = np.clip((self.blocks.mean() + 1) / (other.blocks.mean() + 1), 1 / MAX_GAIN, MAX_GAIN)
        return np.abs(self.blocks - gain * other.blocks).mean(2)

    def is_relit(self, other: "View") -> bool:
        """Whether it shows the same things in another light, as at dusk or under infrared: most
        blocks have changed, but in each patch one picture is still a multiple of the other."""
        if np.median(np.abs(self.blocks - other.blocks).max(2)) < RELIT_ABOVE:
            return False
        own, others = _patches(self.gray), _patches(other.gray)
        for given, wanted in ((own, others), (others, own)):
            slope = (given * wanted).sum(1) / ((given * given).sum(1) + 1e-6)
            left = wanted - slope.clip(1 / MAX_SLOPE, MAX_SLOPE)[:, None] * given
            if (left.std(1) > UNEXPLAINED * wanted.std(1) + PATCH_NOISE).any():
                return False
        return True


def _condition(sharpness: float, low: float, high: float) -> str:
    if sharpness >= BLURRED_BELOW * 2 and high >= DARK_BELOW:
        return CLEAR  # Something small and crisp on a plain ground.
    if high < DARK_BELOW or (high < DIM_BELOW and high - low < FLAT_BELOW):
        return Code.TOO_DARK
    if high - low < FLAT_BELOW:
        return Code.COVERED
    return Code.BLURRED if sharpness < BLURRED_BELOW * (high - low) / 200 else CLEAR


def _patches(gray: np.ndarray) -> np.ndarray:
    """(patches, pixels): overlapping, as shares of the picture's mean, each less its own even
    slope of light."""
    patches = sliding_window_view(gray / (gray.mean() + 1), (2 * BLOCK, 2 * BLOCK))[
        ::BLOCK, ::BLOCK
    ]
    patches = patches.reshape(-1, 4 * BLOCK**2)
    return patches - patches @ _PLANE @ _PLANE_FIT


class Condition:
    """Reports a view's condition once it has lasted. An unusable spell is reported once, however
    it wavers between dark, covered and blurred."""

    def __init__(self) -> None:
        self.usable = True
        self._latest: str = CLEAR
        self._since: float | None = None
        self._ever_clear = False

    def add(self, time: float, condition: str, barely: bool = False) -> tuple[float, str] | None:
        """The start and code of a status to report, if there is one."""
        self._latest = condition
        self._ever_clear |= condition == CLEAR
        if (condition == CLEAR) == self.usable:
            self._since = None
            return None
        if self._since is None:
            self._since = time
        wait = (
            BARELY_CLEAR_SECONDS if barely and condition == CLEAR else SECONDS_TO_REPORT[condition]
        )
        return self._report() if time - self._since >= wait else None

    def finish(self) -> tuple[float, str] | None:
        """A stream that ends before it has shown anything must still say why."""
        return None if self._ever_clear else self._report()

    def _report(self) -> tuple[float, str] | None:
        since, self._since = self._since, None
        if since is None:
            return None
        self.usable = not self.usable
        return since, self._latest
