"""Follows what moves in a view, and decides when a model is worth asking. Plain policy.

A box becomes a tracklet only if its pixels have changed, so what never moved never arrives. A
changed region that the detector has no box for becomes one too. A second opinion then names it.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Protocol

import numpy as np

from earsight_server.config.object_tuning import ObjectTuning
from earsight_server.inference.detector import Detection, Detections
from earsight_server.media.box import Box
from earsight_server.pipeline.grounding.opinion import Opinion

from .foreground import SIZE, Foreground
from .labels import ANIMAL, KINDS, MOVERS, PERSON, VEHICLE, kind_of_label
from .naming import SEATS_AND_TABLES, Name, Namer
from .regions import covered, regions, union
from .tracklet import Tracklet, matched


class Witnesses(Protocol):
    """The two models, on one picture."""

    @property
    def detections(self) -> Detections: ...

    def name(self, box: Box, also: Sequence[str] = ()) -> Opinion: ...


class Tracker:
    """After a gap, such as a reconnection, it takes over what the one `before` it had followed."""

    def __init__(
        self, chosen: Sequence[str], tuning: ObjectTuning, before: "Tracker | None" = None
    ) -> None:
        # One that saw no picture has only its own predecessor to hand on.
        self._before: Tracker | None = before and (before._before or before)
        self._tuning, self._namer = tuning, Namer(chosen, tuning)
        self._tracklets: list[Tracklet] = []
        self._time = self._detected_at = -math.inf
        self._foreground: Foreground

    @property
    def objects(self) -> list[Tracklet]:
        """Those that were not asked for too, since they account for changes."""
        return [each for each in self._tracklets if each.name]

    def add(self, time: float, thumbnail: np.ndarray, witnesses: Witnesses) -> None:
        is_first, self._time = self._time == -math.inf, time
        if is_first:
            self._foreground = Foreground(time, thumbnail, self._tuning)
            if self._before and self._before.objects:
                self._take_over(self._before, witnesses)
            self._before = None
            return
        self._foreground.add(time, thumbnail, (each.box for each in self.objects))
        if not (self._foreground.has_changed_since_mark() or any(map(_is_unsure, self._tracklets))):
            for each in self._tracklets:
                if each.vouched_at == each.last_seen:
                    each.vouched_at = time
                each.stay(time)
        elif self._is_due():
            self._foreground.mark()
            self._detected_at = time
            self._follow(_distinct(witnesses.detections, self._tuning))
            self._drop_lost(witnesses)
        self._ask(witnesses)

    def _take_over(self, before: "Tracker", witnesses: Witnesses) -> None:
        """Only what is still in its place, since anything may have left during the gap."""
        tuning, view = self._tuning, self._foreground
        detections = _distinct(witnesses.detections, tuning)
        kept = [
            each
            for each in before.objects
            if each.name
            and each.denied_at is None
            and (
                any(
                    kind_of_label(seen.label) == each.name.kind
                    and each.box.iou(seen.box) >= tuning.same_place
                    for seen in detections
                )
                or view.continuing(before._foreground, [each.box]).still_shows(each.patch)
            )
        ]
        self._foreground = view.continuing(before._foreground, [each.box for each in kept])
        self._tracklets = [each.resumed(self._time, view.patch(each.box)) for each in kept]

    def _is_due(self) -> bool:
        tuning = self._tuning
        is_arriving = any(not each.name and each.sightings == 1 for each in self._tracklets)
        wait = tuning.follow_seconds - tuning.step_seconds / 2  # Frames do not come on time.
        return is_arriving or self._time - self._detected_at > wait

    def _follow(self, detections: list[Detection]) -> None:
        """Known objects take their boxes first, and what is left over may be new."""
        time, view = self._time, self._foreground
        pairs = matched(self.objects, detections, self._affinity_of_known)
        unseen = [each for each in self.objects if each not in pairs and each.denied_at is None]
        staying = [each for each in unseen if view.still_shows(each.patch)]
        taken = [each.box for each in pairs.values()] + [each.box for each in staying]
        new = list(self._moved([each for each in detections if each not in pairs.values()], taken))
        rest = [each for each in self._tracklets if each not in pairs and each not in staying]
        pairs |= matched(rest, new, self._affinity)
        for each in self._tracklets:
            if seen := pairs.get(each):
                each.see(time, seen, view.patch(seen.box))
            elif each in staying or self._is_hidden(each, [*pairs.values()]):
                each.stay(time)
            else:
                each.misses += 1
        self._tracklets += [
            Tracklet(time, each, view.patch(each.box), self._tuning)
            for each in new
            if each not in pairs.values()
        ]

    def _moved(self, detections: list[Detection], taken: list[Box]) -> Iterator[Detection]:
        """Each changed pixel speaks for one box, so furniture does not move with a passer-by."""
        tuning, view = self._tuning, self._foreground
        mask = covered(taken, SIZE, tuning.box_margin)
        for each in filter(_is_mover, detections):
            if self._has_moved(each, mask):
                mask |= covered([each.box], SIZE, tuning.box_margin)
                yield each
        if view.is_new_view:
            return
        changed = (
            Detection(box, "", 0.0) for box in regions(view.mask & ~mask, tuning.least_region)
        )
        # A box of a bed would swallow all that moves on it or before it.
        things = (e for e in detections if not _is_mover(e) and e.label not in SEATS_AND_TABLES)
        yield from _joined([e for e in (*things, *changed) if self._has_moved(e, mask)], tuning)

    def _has_moved(self, seen: Detection, taken: np.ndarray) -> bool:
        limits = self._tuning.person_moved if seen.label == PERSON else self._tuning.moved
        return self._foreground.has_moved(seen.box, taken, limits)

    def _affinity(self, tracklet: Tracklet, seen: Detection) -> float:
        own = tracklet.name.label if tracklet.name else tracklet.latest.label
        is_person = kind_of_label(own) == PERSON
        if tracklet.denied_at is not None:
            return tracklet.box.iou(seen.box) * (seen.label == PERSON)
        if tracklet.is_person and seen.label != PERSON:
            # The detector loses one who falls. What moves in their place is still they.
            is_there = tracklet.box.overlap_of_smaller(seen.box) > self._tuning.part_of / 2
            return tracklet.box.iou(seen.box) * (is_there and self._foreground.stirs(seen.box))
        if own and seen.label and is_person != (seen.label == PERSON):
            return 0.0
        is_far = tracklet.box.iou(seen.box) < self._tuning.same_place / 2
        if is_far and tracklet.is_resting:  # It must not go off with a passer-by.
            is_nimble = kind_of_label(own) in (PERSON, ANIMAL)
            if not is_nimble or self._foreground.still_shows(tracklet.patch):
                return 0.0
        return tracklet.affinity(self._time, seen.box)

    def _affinity_of_known(self, tracklet: Tracklet, seen: Detection) -> float:
        """A box of something that has not moved is an object's only if that is where it stands."""
        tuning, nothing = self._tuning, np.zeros((SIZE, SIZE), bool)
        if (affinity := self._affinity(tracklet, seen)) <= 0:
            return 0.0
        if not (tracklet.name and tracklet.name.kind == kind_of_label(seen.label) in MOVERS):
            return 0.0
        is_in_place = tracklet.box.iou(seen.box) >= tuning.same_place
        return affinity if is_in_place or self._has_moved(seen, nothing) else 0.0

    def _is_hidden(self, tracklet: Tracklet, others: list[Detection]) -> bool:
        """Whether something stands in front of an object that was at rest."""
        box, name = tracklet.box, tracklet.name
        if not name or tracklet.is_person or not tracklet.is_resting or tracklet.misses > 1:
            return False
        least = self._tuning.part_of / 2 * box.area
        return any(box.shared_area(each.box) > least for each in filter(_is_mover, others))

    def _drop_lost(self, witnesses: Witnesses) -> None:
        for each in [each for each in self._tracklets if each.is_lost(self._time)]:
            if self._lies_there(each, witnesses):
                each.see(self._time, each.latest, self._foreground.patch(each.box))
            else:
                self._tracklets.remove(each)

    def _lies_there(self, lost: Tracklet, witnesses: Witnesses) -> bool:
        """A last look for a person, where their box has not gone back to how it was."""
        if not lost.is_person or lost.denied_at is not None:
            return False
        tuning = self._tuning
        taken = covered((e.box for e in self.objects if e is not lost), SIZE, tuning.box_margin)
        return (
            self._foreground.has_moved(lost.box, taken, tuning.moved)
            and witnesses.name(lost.box).lead([PERSON]) >= -tuning.fits_within
        )

    def _ask(self, witnesses: Witnesses) -> None:
        due = [each for each in self._tracklets if self._needs_opinion(each)]
        due.sort(key=lambda each: (len(each.asked_about), not each.latest.label, -each.box.area))
        for each in due[: self._tuning.opinions_per_step]:
            opinion = witnesses.name(each.box, self._namer.own_words)
            each.asked_about.append(each.box)
            each.checked_at_rest = each.is_resting
            if each.name:
                if self._namer.bears_out(each.name, opinion):
                    each.vouched_at = self._time
                else:
                    each.deny(self._time)
            elif (name := self._name(each, opinion)) and not self._is_known(each, name.kind):
                each.name = name

    def _name(self, tracklet: Tracklet, opinion: Opinion) -> Name | None:
        if not tracklet.is_resting:
            return self._namer.moving(tracklet.latest, opinion, tracklet.has_travelled)
        gained = self._foreground.has_gained_detail(tracklet.box)
        return self._namer.resting(tracklet.latest, opinion, gained)

    def _needs_opinion(self, tracklet: Tracklet) -> bool:
        tuning, seen = self._tuning, tracklet.latest
        if tracklet.last_seen < self._time or tracklet.sightings < 2:
            return False
        if name := tracklet.name:
            # It may have left, and its box have stayed on a door that swung or a shadow.
            is_doubtful = (
                name.kind in MOVERS and self._time - tracklet.vouched_at >= tuning.rest_seconds
            )
            is_clear = not self._is_hidden(
                tracklet, [t.latest for t in self.objects if t != tracklet]
            )
            return is_doubtful and is_clear and not tracklet.checked_at_rest
        if _is_mover(seen) and self._is_known(tracklet, kind_of_label(seen.label)):
            return False
        if tracklet.is_resting:
            return not tracklet.checked_at_rest
        asked = tracklet.asked_about
        return (
            (tracklet.has_travelled or _is_mover(seen))
            and len(asked) < tuning.opinions_per_object
            and not (asked and asked[-1].iou(seen.box) > (1 + tuning.same_place) / 2)
        )

    def _is_known(self, tracklet: Tracklet, kind: str) -> bool:
        """Whether it is a part of an object, or a second box for one."""
        tuning, seen = self._tuning, tracklet.latest
        others = [each for each in self.objects if each.name and each.name.kind == kind]
        is_sure = (
            seen.score >= tuning.sure_person and tracklet.sightings >= tuning.crowded_sightings
        )
        if kind == PERSON and is_sure:
            return any(seen.box.iou(each.box) > tuning.same_place for each in others)
        boxes = (box for each in others for box in (each.box, each.previous_box))
        return any(seen.box.overlap_of_smaller(box) > tuning.part_of for box in boxes)


def _is_unsure(tracklet: Tracklet) -> bool:
    return bool(tracklet.misses) or tracklet.sightings == 1


def _is_mover(seen: Detection) -> bool:
    return kind_of_label(seen.label) in MOVERS


def _joined(parts: list[Detection], tuning: ObjectTuning) -> list[Detection]:
    """Of a thing that it mistakes, the detector often boxes a piece, and changes show others."""
    wholes: list[Detection] = []
    for part in parts:
        same = [e for e in wholes if e.box.overlap_of_smaller(part.box) > tuning.part_of / 2]
        joined = [*same, part][0]._replace(box=union(each.box for each in (*same, part)))
        wholes = [*(each for each in wholes if each not in same), joined]
    return wholes


def _distinct(detections: Detections, tuning: ObjectTuning) -> list[Detection]:
    """People first, then the other movers. A car's chance may be split with "truck"."""
    found: list[Detection] = []
    for labels in (KINDS[PERSON], KINDS[VEHICLE], KINDS[ANIMAL], None):
        for each in detections.found(tuning.candidate, labels):
            is_new = all(each.box.iou(other.box) < tuning.same_place for other in found)
            if is_new and each.box.area >= tuning.least_box:
                found.append(each)
    return found
