"""What a thumbnail tells without any network: whether a view is usable, and whether it changed."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from earsight_protos.statuses import Code
from earsight_server.config.tuning import TUNING, ViewTuning
from earsight_server.media.picture import Picture

SIZE = 64
BLOCK = 4
_PLANE = np.column_stack([np.ones(4 * BLOCK**2), *np.indices((2 * BLOCK,) * 2).reshape(2, -1)])
_PLANE_FIT = np.linalg.pinv(_PLANE)

CLEAR = Code.CLEAR


@dataclass(frozen=True)
class View:
    """A picture's thumbnail, and what it tells."""

    condition: str  # A status code.
    sharpness: float
    blocks: np.ndarray  # The mean colour of each block of the thumbnail.
    gray: np.ndarray  # The thumbnail.
    barely: bool  # Whether a little less light would make it unusable.
    tuning: ViewTuning

    @classmethod
    def of(cls, picture: Picture, tuning: ViewTuning = TUNING.view) -> Self:
        pixels = picture.rgb(SIZE).astype(np.float32)
        gray = pixels.mean(2)
        around = gray[:-2, 1:-1] + gray[2:, 1:-1] + gray[1:-1, :-2] + gray[1:-1, 2:]
        sharpness = float(np.percentile(np.abs(gray[1:-1, 1:-1] - around / 4), 99))
        low, high = np.percentile(gray, [2, 98])
        less = tuning.barely
        barely = _condition(less * sharpness, less * low, less * high, tuning) != CLEAR
        side = SIZE // BLOCK
        blocks = pixels.reshape(side, BLOCK, side, BLOCK, 3).mean((1, 3))
        return cls(
            _condition(sharpness, low, high, tuning), sharpness, blocks, gray, barely, tuning
        )

    def differs_from(self, other: "View") -> bool:
        return self.change_from(other) > self.tuning.changed_above

    def change_from(self, other: "View") -> float:
        return float(self.changes_from(other).max())

    def changes_from(self, other: "View") -> np.ndarray:
        """Of each block, with exposure evened out."""
        most = self.tuning.max_gain
        gain = np.clip((self.blocks.mean() + 1) / (other.blocks.mean() + 1), 1 / most, most)
        return np.abs(self.blocks - gain * other.blocks).mean(2)

    def is_relit(self, other: "View") -> bool:
        """Whether it shows the same things in another light, as at dusk or under infrared: most
        blocks have changed, but in each patch one picture is still a multiple of the other."""
        if np.median(np.abs(self.blocks - other.blocks).max(2)) < self.tuning.relit_above:
            return False
        own, others, tuning = _patches(self.gray), _patches(other.gray), self.tuning
        unlike = np.zeros(len(own), bool)
        for given, wanted in ((own, others), (others, own)):
            slope = (given * wanted).sum(1) / ((given * given).sum(1) + 1e-6)
            left = wanted - slope.clip(1 / tuning.max_slope, tuning.max_slope)[:, None] * given
            unlike |= left.std(1) > tuning.unexplained * wanted.std(1) + tuning.patch_noise
        return bool(unlike.sum() <= tuning.odd_patches)


def _condition(sharpness: float, low: float, high: float, tuning: ViewTuning) -> str:
    if sharpness >= tuning.blurred_below * 2 and high >= tuning.dark_below:
        return CLEAR  # Something small and crisp on a plain ground.
    if high < tuning.dark_below or (high < tuning.dim_below and high - low < tuning.flat_below):
        return Code.TOO_DARK
    if high - low < tuning.flat_below:
        return Code.COVERED
    return Code.BLURRED if sharpness < tuning.blurred_below * (high - low) / 200 else CLEAR


def _patches(gray: np.ndarray) -> np.ndarray:
    """(patches, pixels): overlapping, as shares of the picture's mean, each less its own even
    slope of light."""
    patches = sliding_window_view(gray / (gray.mean() + 1), (2 * BLOCK, 2 * BLOCK))[
        ::BLOCK, ::BLOCK
    ]
    patches = patches.reshape(-1, 4 * BLOCK**2)
    return patches - patches @ _PLANE @ _PLANE_FIT


class ViewMonitor:
    """Reports a view's condition once it has lasted. An unusable spell is reported once, however
    it wavers between dark, covered and blurred."""

    def __init__(self, tuning: ViewTuning = TUNING.view) -> None:
        self._tuning = tuning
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
        return self._report() if time - self._since >= self._wait(condition, barely) else None

    def finish(self) -> tuple[float, str] | None:
        """A stream that ends before it has shown anything must still say why."""
        return None if self._ever_clear else self._report()

    def _wait(self, condition: str, barely: bool) -> float:
        tuning = self._tuning
        if condition == CLEAR:
            return tuning.barely_clear_seconds if barely else tuning.clear_seconds
        return tuning.blurred_seconds if condition == Code.BLURRED else tuning.unusable_seconds

    def _report(self) -> tuple[float, str] | None:
        since, self._since = self._since, None
        if since is None:
            return None
        self.usable = not self.usable
        return since, self._latest
