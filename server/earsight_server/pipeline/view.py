"""What a thumbnail tells without any network: whether a view is usable, and whether it changed."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from .picture import Picture

SIZE = 64
BLOCK = 4
# All in 8-bit levels. Percentiles, so that a burnt-in clock or one lamp decides nothing.
DARK_BELOW = 24
FLAT_BELOW = 16
BLURRED_BELOW = 4.5
CHANGED_ABOVE = 7.0
MAX_GAIN = 1.3  # A change of exposure up to this factor is no change of view.

CLEAR = "clear"
STATUS_TEXTS = {
    "too_dark": "Too dark to describe.",
    "covered": "The camera is covered, or sees a blank surface.",
    "blurred": "Too blurred to describe.",
    CLEAR: "The view is clear again.",
}
SECONDS_TO_REPORT = {"too_dark": 1.0, "covered": 1.0, "blurred": 2.0, CLEAR: 0.5}


@dataclass(frozen=True)
class View:
    condition: str  # A key of STATUS_TEXTS.
    sharpness: float
    blocks: np.ndarray  # The mean colour of each block of the thumbnail.

    @classmethod
    def of(cls, picture: Picture) -> Self:
        pixels = picture.rgb(SIZE).astype(np.float32)
        gray = pixels.mean(2)
        around = gray[:-2, 1:-1] + gray[2:, 1:-1] + gray[1:-1, :-2] + gray[1:-1, 2:]
        sharpness = float(np.percentile(np.abs(gray[1:-1, 1:-1] - around / 4), 99))
        low, high = np.percentile(gray, [2, 98])
        if sharpness >= BLURRED_BELOW * 2 and high >= DARK_BELOW:
            condition = CLEAR  # Something small and crisp on a plain ground.
        elif high < DARK_BELOW:
            condition = "too_dark"
        elif high - low < FLAT_BELOW:
            condition = "covered"
        else:
            condition = "blurred" if sharpness < BLURRED_BELOW * (high - low) / 200 else CLEAR
        side = SIZE // BLOCK
        return cls(condition, sharpness, pixels.reshape(side, BLOCK, side, BLOCK, 3).mean((1, 3)))

    def change_from(self, other: "View") -> float:
        """The largest change in any block, with exposure evened out."""
        gain = np.clip((self.blocks.mean() + 1) / (other.blocks.mean() + 1), 1 / MAX_GAIN, MAX_GAIN)
        return float(np.abs(self.blocks - gain * other.blocks).mean(2).max())


class Condition:
    """Reports a view's condition once it has lasted. An unusable spell is reported once, however
    it wavers between dark, covered and blurred."""

    def __init__(self) -> None:
        self.usable = True
        self._latest = CLEAR
        self._since: float | None = None
        self._ever_clear = False

    def add(self, time: float, condition: str) -> tuple[float, str] | None:
        """The start and code of a status to report, if there is one."""
        self._latest = condition
        self._ever_clear |= condition == CLEAR
        if (condition == CLEAR) == self.usable:
            self._since = None
            return None
        if self._since is None:
            self._since = time
        return self._report() if time - self._since >= SECONDS_TO_REPORT[condition] else None

    def finish(self) -> tuple[float, str] | None:
        """A stream that ends before it has shown anything must still say why."""
        return None if self._ever_clear else self._report()

    def _report(self) -> tuple[float, str] | None:
        since, self._since = self._since, None
        if since is None:
            return None
        self.usable = not self.usable
        return since, self._latest
