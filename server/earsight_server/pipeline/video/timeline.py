"""Decides when visual events open and close. Plain policy: no I/O, threads or wall clock.

Events follow one another without gaps. The forward pass opens one; a few steps later the
backward pass either rejects that opening or confirms it, which closes the event before it.
"""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Protocol

import numpy as np

from earsight_protos.bundle_pb2 import ProposerModel
from earsight_server.config.tuning import TUNING, TimelineTuning
from earsight_server.inference.features import STEP_SECONDS, Observation
from earsight_server.inference.proposer import AGES, Backward, Forward, StepScores


@dataclass(frozen=True)
class Opened:
    """An event has begun. Its key is not yet an id: it may turn out to be a repeat."""

    key: int
    start: float
    now: float


@dataclass(frozen=True)
class Closed:
    """An event has ended, or was a mistake."""

    key: int
    start: float
    end: float
    retracted: bool = False


@dataclass
class _Event:
    key: int
    boundary: int  # The step at which the forward pass saw it begin.
    first: int  # Its first step: the boundary, or later if the last event would be too short.
    start: float
    noticed: int
    certain: bool = False  # Not for the backward pass to reject or move.
    told: Observation | None = None
    early_looks: list[np.ndarray] = field(default_factory=list)  # From when it was told.


class EventFinder(Protocol):
    """Finds where a stream's visual events begin and end."""

    gap: float  # The least seconds between two openings, where that can be kept to.
    cued: float  # An event opens if the open one was told before this time, where that can be.

    def add(self, observation: Observation) -> list[Opened | Closed]: ...

    def finish(self, end: float) -> list[Opened | Closed]:
        """Closes whatever is open. The next observation starts afresh."""


class Timeline:
    """Finds events as the steps come, with a short look ahead."""

    def __init__(
        self,
        model: ProposerModel,
        forward: Forward,
        backward: Backward,
        tuning: TimelineTuning = TUNING.timeline,
    ) -> None:
        self._tuning = tuning
        self._model, self._forward, self._backward = model, forward, backward
        self._log_anchors = np.log(np.array(model.anchors) / STEP_SECONDS)
        self._seen: deque[Observation] = deque(maxlen=self._tuning.window)
        self._scores: deque[StepScores] = deque(maxlen=self._tuning.window)
        self._keys = count()
        self._now = self._last_boundary = -1
        self.gap, self._last_told = self._tuning.min_gap_seconds, -math.inf
        self.cued = -math.inf
        self._current: _Event | None = None
        self._previous: _Event | None = None  # Open until the current event is confirmed.
        self._hasty: _Event | None = None  # Open until the current event is told in its place.

    def add(self, observation: Observation) -> list[Opened | Closed]:
        self._now += 1
        self._seen.append(observation)
        self._scores.append(self._forward(observation))
        changes: list[Opened | Closed] = []
        if self._current is None:
            self._begin(self._now, self._now, certain=True)
        elif self._current.told and self._now - self._current.boundary >= self._tuning.look_ahead:
            changes += self._judge(may_retell=True)
            self._look_for_opening()
        changes += self._tell()
        if (
            (event := self._current)
            and event.told
            and len(event.early_looks) < self._tuning.drift_steps
        ):
            event.early_looks.append(observation.appearance)
        return changes

    def finish(self, end: float) -> list[Opened | Closed]:
        changes = self._tell(waiting=False)
        changes += self._judge(may_retell=False)
        if (event := self._hasty or self._current) and event.told:
            changes.append(Closed(event.key, event.start, max(end, event.start)))
        self._current = self._hasty = None
        self._seen.clear()
        self._scores.clear()
        return changes

    def _begin(self, boundary: int, first: int, certain: bool) -> None:
        self._previous, self._last_boundary = self._current, boundary
        start = self._seen[self._index(first)].time
        self._current = _Event(next(self._keys), boundary, first, start, self._now, certain)

    def _look_for_opening(self) -> None:
        event = self._current
        if (
            not event
            or not event.told
            or self._now < (earliest := event.first + self._tuning.min_event)
        ):
            return
        # Leave out the ages that point back at a boundary that has been dealt with.
        ages = self._scores[-1].ages[: self._now - self._last_boundary - self._tuning.reach]
        is_cued = event.told.time < self.cued <= self._seen[-1].time
        if ages.sum() >= self._model.open_threshold:
            boundary = max(self._now - int(ages.argmax()), self._now - len(self._seen) + 1)
            self._begin(boundary, max(boundary, earliest), certain=is_cued)
        elif is_cued:
            self._begin(self._now, self._now, certain=True)
        elif self._has_drifted(event):
            boundary = self._now - self._tuning.drift_steps + 1
            self._begin(boundary, max(boundary, earliest), certain=True)

    def _has_drifted(self, event: _Event) -> bool:
        """Whether the view has changed too slowly for the network to see any one boundary.
        Means are compared, since shake alone can make two frames look unlike."""
        if event.told is None or len(event.early_looks) < self._tuning.drift_steps:
            return False
        then = np.sum(event.early_looks, axis=0)
        now = np.sum(
            [self._seen[-1 - i].appearance for i in range(self._tuning.drift_steps)], axis=0
        )
        similarity = then @ now / (np.linalg.norm(then) * np.linalg.norm(now))
        # A fresh caption gets the benefit of the doubt; an old one does not.
        doubt = max(1, self._tuning.stale_seconds / (self._seen[-1].time - event.told.time))
        return bool(1 - similarity > doubt * self._model.drift_threshold)

    def _tell(self, waiting: bool = True) -> list[Opened | Closed]:
        event = self._current
        if event is None or event.told:
            return []
        latest = self._seen[-1]
        if waiting and not (latest.usable and (latest.settled or self._has_waited(event))):
            return []
        if latest.time - self._last_told < self.gap:
            return []
        event.told, self._last_told = latest, latest.time
        hasty, self._hasty = self._hasty, None
        retraction = [Closed(hasty.key, hasty.start, latest.time, True)] if hasty else []
        return [Opened(event.key, event.start, latest.time), *retraction]

    def _has_waited(self, event: _Event) -> bool:
        restless = not any(each.settled for each in list(self._seen)[-self._tuning.restless :])
        return self._now - event.boundary >= self._tuning.max_settling or (
            restless and self._now > event.noticed
        )

    def _judge(self, may_retell: bool) -> list[Opened | Closed]:
        """Runs the backward pass, and closes one of the two open events."""
        event, before = self._current, self._previous
        if event is None or before is None:
            return []
        self._previous = None
        start, end = before.start, event.start
        # Something came or went since the caption before, so there is no going back to that.
        event.certain |= bool(before.told and before.told.time < self.cued)
        if not event.certain and self._index(event.boundary) > 0:
            backward = self._backward(self._seen)
            near = self._near(event.boundary)
            if self._boundary_score(near, backward) < self._model.keep_threshold:
                self._current = before
                now = self._seen[-1].time
                return [Closed(event.key, event.start, now, True)] if event.told else []
            start, end = self._best_span(before, event, backward)
            if may_retell and self._shows_the_old_view(event, end):
                self._hasty = event
                self._current = _Event(
                    next(self._keys), event.boundary, event.first, event.start, self._now
                )
        return [Closed(before.key, start, end)]

    def _shows_the_old_view(self, event: _Event, boundary: float) -> bool:
        """Whether it was told in mid-change, as when someone is still leaving. The view has now
        settled, and may stay so for hours, so the correction cannot wait for the closing."""
        told, now = event.told, self._seen[-1]
        if told is None or told.settled or not now.settled:
            return False
        old = self._seen[max(self._index(event.boundary) - self._tuning.reach, 0)]
        nearer_the_old = told.appearance @ old.appearance > told.appearance @ now.appearance
        return told.time <= boundary or bool(nearer_the_old)

    def _best_span(
        self, event: _Event, following: _Event, backward: list[StepScores]
    ) -> tuple[float, float]:
        def fused(span: tuple[int, int]) -> float:
            first, after = span
            anchor = np.abs(self._log_anchors - np.log(after - first)).argmin()
            score = self._scores[after - 1].spans[anchor] * self._boundary_score([after], backward)
            if first >= 0:
                score *= backward[first].spans[anchor]
            if len(firsts) > 1:
                score *= self._boundary_score([first], backward)
            return float(score)

        # An event that began before the window keeps its forward start.
        first = self._index(event.first)
        firsts = (
            [first] if event.certain or first <= self._tuning.reach else self._near(event.first)
        )
        spans = [
            (a, b)
            for a in firsts
            for b in self._near(following.first)
            if b - a >= self._tuning.min_event
        ]
        best, after = max(spans, key=fused)
        return event.start if best == first else self._seen[best].time, self._seen[after].time

    def _boundary_score(self, indices: Sequence[int], backward: list[StepScores]) -> float:
        """Both directions' belief that an event begins at one of these places in the window."""
        ahead = behind = 0.0
        for i in indices:
            later = min(i + AGES // 2, len(backward) - 1)
            earlier = max(i - 1 - AGES // 2, 0)
            ahead += self._scores[later].ages[later - i]
            behind += backward[earlier].ages[i - 1 - earlier]
        return float(np.sqrt(ahead * behind))

    def _near(self, step: int) -> range:
        index = self._index(step)
        return range(
            max(index - self._tuning.reach, 1), min(index + self._tuning.reach + 1, len(self._seen))
        )

    def _index(self, step: int) -> int:
        """Where a step lies in the window; negative once it has left."""
        return step - self._now + len(self._seen) - 1
