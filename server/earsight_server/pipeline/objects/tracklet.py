"""One thing's path through the view, and the matching of paths to new boxes. Plain policy."""

import math
from collections.abc import Callable, Sequence

from earsight_server.config.object_tuning import ObjectTuning
from earsight_server.inference.detector import Detection
from earsight_server.media.box import Box

from .foreground import Patch
from .labels import PERSON, kind_of_label
from .naming import Name

EDGE = 0.03  # A box this near the side of the view may be on its way out.
MAX_FORECAST_SECONDS = 1.0
MAX_GROWTH = 4.0  # In area, between two boxes that do not overlap.


class Tracklet:
    """It is a candidate until it has a `name`. A detection without a label is a changed region."""

    def __init__(self, time: float, seen: Detection, patch: Patch, tuning: ObjectTuning) -> None:
        self._tuning = tuning
        self.latest, self.patch = seen, patch
        self.name: Name | None = None
        self.first_seen = self.last_seen = self.resting_since = time
        self.vouched_at = time  # When a model last said that it is what it is named.
        self.sightings, self.misses = 1, 0
        self.has_travelled = False
        self.asked_about: list[Box] = []  # Where it has had a second opinion.
        self.checked_at_rest = False
        self.denied_at: float | None = None  # When the second opinion last found its box empty.
        self.previous_box = self._origin = self._resting_place = seen.box
        self._velocity = 0.0, 0.0

    @property
    def box(self) -> Box:
        return self.latest.box

    def see(self, time: float, seen: Detection, patch: Patch) -> None:
        (x, y), (old_x, old_y), seconds = seen.box.centre, self.box.centre, time - self.last_seen
        self._velocity = (x - old_x) / seconds, (y - old_y) / seconds
        self.previous_box = self.box
        if not self.name or self.name.kind == kind_of_label(seen.label):
            self.vouched_at = time
        self.latest, self.patch, self.last_seen = seen, patch, time
        self.sightings, self.misses, self.denied_at = self.sightings + 1, 0, None
        self.has_travelled |= _apart(self._origin, seen.box) >= self._tuning.travelled
        if seen.box.iou(self._resting_place) < self._tuning.same_place:
            self._resting_place, self.resting_since, self.checked_at_rest = seen.box, time, False

    def resumed(self, time: float, patch: Patch) -> "Tracklet":
        """The same thing in the same place, by a clock that has begun again."""
        again = Tracklet(time, self.latest, patch, self._tuning)
        again.name, again.sightings = self.name, self.sightings
        return again

    def stay(self, time: float) -> None:
        """It is known to be where it was."""
        self.last_seen, self.misses, self._velocity = time, 0, (0.0, 0.0)

    def deny(self, time: float) -> None:
        """It is not in its box. A person may have fallen out of it, and is awaited for a while."""
        self.last_seen = max(self.resting_since, self.vouched_at)
        self.denied_at, self.misses = time, 1

    @property
    def is_person(self) -> bool:
        return bool(self.name and self.name.kind == PERSON)

    @property
    def is_resting(self) -> bool:
        return self.last_seen - self.resting_since >= self._tuning.rest_seconds

    def is_lost(self, time: float) -> bool:
        tuning, box = self._tuning, self.box
        if self.denied_at is not None:
            return not self.is_person or time - self.denied_at > tuning.hidden_seconds
        at_edge = min(box.left, box.top, 1 - box.right, 1 - box.bottom) < EDGE
        if not self.name:
            patience = tuning.candidate_seconds
        else:
            is_leaving = at_edge and not self.is_resting
            patience = tuning.edge_seconds if is_leaving else tuning.hidden_seconds
        return self.misses > 1 and time - self.last_seen > patience

    def affinity(self, time: float, box: Box) -> float:
        """Above 0 if that box could be its next."""
        tuning, own = self._tuning, self.box
        x, y = (v * min(time - self.last_seen, MAX_FORECAST_SECONDS) for v in self._velocity)
        forecast = Box(own.left + x, own.top + y, own.right + x, own.bottom + y)
        if (overlap := max(forecast.iou(box), own.iou(box) / 2)) >= tuning.least_overlap:
            return overlap
        if max(own.area, box.area) > MAX_GROWTH * min(own.area, box.area):
            return 0.0
        return tuning.least_overlap * (1 - _apart(forecast, box) / tuning.reach)


def matched(
    tracklets: Sequence[Tracklet],
    detections: Sequence[Detection],
    affinity: Callable[[Tracklet, Detection], float],
) -> dict[Tracklet, Detection]:
    """The likeliest pairs first."""
    scored = [(affinity(each, seen), each, seen) for each in tracklets for seen in detections]
    pairs: dict[Tracklet, Detection] = {}
    for score, tracklet, seen in sorted(scored, key=lambda each: -each[0]):
        if score > 0 and tracklet not in pairs and seen not in pairs.values():
            pairs[tracklet] = seen
    return pairs


def _apart(one: Box, other: Box) -> float:
    """The distance of their centres, in their own size."""
    return math.dist(one.centre, other.centre) / math.sqrt(max(one.area, other.area))
