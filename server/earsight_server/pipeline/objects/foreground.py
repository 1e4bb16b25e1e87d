"""What in a view differs from its background, by thumbnails alone. Plain policy."""

from collections.abc import Iterable
from copy import copy
from typing import NamedTuple, Self

import numpy as np

from earsight_server.config.object_tuning import ObjectTuning
from earsight_server.media.box import Box

from .regions import covered, window

SIZE = 96
BLACK = 8.0  # Added to levels before they are divided, since the darkest are mostly noise.
NOISE = 2.0  # In levels. Two patches that vary by no more than this are alike.


class Patch(NamedTuple):
    """How a part of the view looked."""

    box: Box
    pixels: np.ndarray


class Foreground:
    """It takes (SIZE, SIZE, 3) thumbnails, and keeps the colours first, which is faster."""

    def __init__(self, time: float, thumbnail: np.ndarray, tuning: ObjectTuning) -> None:
        self._tuning, self._time = tuning, time
        self._now = self._marked = _planes(thumbnail)
        self._background = self._now.copy()
        self._flicker = np.zeros((SIZE, SIZE), np.float32)
        self._moved_at = np.full((SIZE, SIZE), time - tuning.step_seconds)
        self.mask = np.zeros((SIZE, SIZE), bool)
        self.is_new_view = False

    def add(self, time: float, thumbnail: np.ndarray, objects: Iterable[Box]) -> None:
        """Nothing is learnt under `objects`, so that they never fade into the background."""
        tuning, before, seconds = self._tuning, self._now, time - self._time
        if self.is_new_view:
            self._background = before.copy()
        self._now, self._time = _planes(thumbnail), time
        free = ~covered(objects, SIZE, tuning.box_margin)

        motion = self._distance(self._exposed(before))
        self._moved_at[motion > self._threshold] = time
        rate = min(seconds / tuning.flicker_seconds, 1)
        self._flicker += rate * free * (np.minimum(motion, tuning.changed_above) - self._flicker)

        self._background = self._exposed(self._background)
        self.mask = self._changed(self._background)
        self.is_new_view = bool((self.mask & free).mean() > tuning.new_view_above)
        settled = time - self._moved_at > tuning.absorb_seconds
        rates = np.where(self.mask, settled, min(seconds / tuning.background_seconds, 1)) * free
        self._background += rates.astype(np.float32) * (self._now - self._background)

    def continuing(self, before: "Foreground", objects: Iterable[Box]) -> Self:
        """This view, but with the background that an earlier one knew under these objects."""
        view, under = copy(self), covered(objects, SIZE, self._tuning.box_margin)
        view._background = np.where(under, self._exposed(before._background), self._background)
        return view

    def mark(self) -> None:
        self._marked = self._now

    def has_changed_since_mark(self) -> bool:
        changed = self._changed(self._exposed(self._marked))
        return bool(changed.mean() >= self._tuning.least_change)

    def has_moved(self, box: Box, taken: np.ndarray, limits: tuple[float, float]) -> bool:
        """Changes that are `taken` are another object's, which may be passing in front. A change
        of light leaves the pattern as it was."""
        (least_share, most_alike), part = limits, window(box, SIZE)
        share = (self.mask[part] & ~taken[part]).mean()
        return bool(share >= least_share) and self._likeness(box, self._background) < most_alike

    def stirs(self, box: Box) -> bool:
        recent = self._moved_at[window(box, SIZE)] > self._time - self._tuning.step_seconds
        return bool(recent.mean() > self._tuning.stirs_above)

    def patch(self, box: Box) -> Patch:
        return Patch(box, self._now)

    def still_shows(self, patch: Patch) -> bool:
        """Whether that place looks more as it did than as it would if it were empty."""
        empty = self._likeness(patch.box, self._background)
        # An object that was there from the start is in the background too, hence the allowance.
        return self._likeness(*patch) >= max(self._tuning.looks_same, empty - 0.02)

    def has_gained_detail(self, box: Box) -> bool:
        """A thing that is put down brings edges, and one that is taken away takes them along."""
        part = window(box.around(box.width + 4 / SIZE, box.height + 4 / SIZE), SIZE)
        now, before = (
            sum(np.abs(np.diff(each[:, *part], axis=axis)).mean() for axis in (1, 2))
            for each in (self._now, self._background)
        )
        return bool(now > self._tuning.more_detail * before)

    @property
    def _threshold(self) -> np.ndarray:
        return self._tuning.changed_above + self._tuning.flicker_margin * self._flicker

    def _exposed(self, other: np.ndarray) -> np.ndarray:
        """As the camera would give it now. The median is not swayed by a large object."""
        ratios = (self._now[:, ::4, ::4] + BLACK) / (other[:, ::4, ::4] + BLACK)
        gain = np.median(ratios.reshape(3, -1), axis=1)[:, None, None]
        return ((other + BLACK) * gain - BLACK).clip(0, 255)

    def _distance(self, other: np.ndarray) -> np.ndarray:
        return np.abs(self._now - other).max(0)

    def _changed(self, other: np.ndarray) -> np.ndarray:
        """A level that lies among its neighbours' is only a camera that sways, or a branch."""
        threshold = self._threshold
        if not (changed := self._distance(other) > threshold).any():
            return changed
        low, high = _around(other, np.minimum), _around(other, np.maximum)
        return changed & (self._distance(self._now.clip(low, high)) > threshold / 2)

    def _likeness(self, box: Box, other: np.ndarray) -> float:
        """The correlation, over the box and a rim that holds the outline of a plain thing."""
        part = window(box.around(box.width + 2 / SIZE, box.height + 2 / SIZE), SIZE)
        a, b = (each[:, *part] for each in (self._now, other))
        a, b = (each - each.mean((1, 2), keepdims=True) for each in (a, b))
        spread = np.sqrt(((a * a).mean() + NOISE**2) * ((b * b).mean() + NOISE**2))
        return float(((a * b).mean() + NOISE**2) / spread)


def _around(planes: np.ndarray, extreme: np.ufunc) -> np.ndarray:
    """Of each pixel and its eight neighbours."""
    wide = np.pad(planes, ((0, 0), (1, 1), (1, 1)), "edge")
    rows = extreme(extreme(wide[:, :-2], wide[:, 1:-1]), wide[:, 2:])
    return extreme(extreme(rows[..., :-2], rows[..., 1:-1]), rows[..., 2:])


def _planes(thumbnail: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(thumbnail.transpose(2, 0, 1), np.float32)
