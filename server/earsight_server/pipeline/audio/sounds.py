"""Turns the sound models' scores into events with a start and an end. Plain policy."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np

from earsight_protos import earsight_pb2 as pb
from earsight_server.config.tuning import TUNING, SoundTuning
from earsight_server.media.audio import HOP_SECONDS

from .labels import SoundLabels
from .loudness import Level


@dataclass
class _Run:
    """One source's spell of being heard, which may become an event."""

    start: float
    last: float
    votes: float = 0.0  # In seconds.
    strength: float = 0.0  # The recent peak of its scores, as a multiple of their thresholds.
    score: float = 0.0
    totals: dict[int, float] = field(default_factory=lambda: defaultdict(float))  # By label.
    id: int = 0  # Until it is told.


class SoundEvents:
    """Each source, such as a dog, has at most one run, whichever of its labels are heard."""

    def __init__(
        self, choice: SoundLabels, new_id: Callable[[], int], tuning: SoundTuning = TUNING.sounds
    ) -> None:
        self._tuning = tuning
        self._choice, self._labels, self._new_id = choice, choice.labels, new_id
        self._faint = choice.thresholds * self._tuning.sustain
        self._runs: dict[int, _Run] = {}
        self._rise = self._fall = 0.0  # When the level last left the background, and came back.

    @property
    def hears_danger(self) -> bool:
        """Whether one is open, or may be about to open."""
        return any(self._labels[source].danger for source in self._runs)

    def add(self, time: float, scores: np.ndarray, level: Level) -> Iterator[pb.Sound]:
        """Takes the scores of the window that ends at `time`. Dangers come out first."""
        salient = level in (Level.RAISED, Level.FALLEN)
        start = self._start(time, salient)
        if level == Level.RAISED:
            self._fall = time
        for run in self._runs.values():
            run.strength *= self._tuning.fade
        heard: set[int] = set()
        voters: dict[int, float] = {}
        for index in (scores >= self._faint).nonzero()[0].tolist():
            source, score = self._choice.source(index), float(scores[index])
            threshold = float(self._choice.thresholds[index])
            run = self._runs.setdefault(source, _Run(start, time))
            run.last, run.score = time, max(run.score, score)
            run.strength = max(run.strength, score / threshold)
            run.totals[index] += score
            heard.add(source)
            if not (salient or self._choice.is_special(source)):
                threshold = max(
                    threshold, min(threshold * self._tuning.steady_boost, self._tuning.sure)
                )
            if score >= threshold and not run.id:
                voters[source] = max(voters.get(source, 0), score)
        for source in sorted(voters, key=self._urgency, reverse=True):
            if self._is_elected(source, voters[source]):
                self._runs[source].id = self._new_id()
                yield self._event(self._runs[source], final=False)
        for source, run in list(self._runs.items()):
            if source not in heard:
                run.votes -= self._tuning.leak * HOP_SECONDS
                if time - run.last >= self._tuning.pause_seconds or not (run.id or run.votes > 0):
                    yield from self._close(source)

    def finish(self) -> Iterator[pb.Sound]:
        for source in list(self._runs):
            yield from self._close(source)

    def _start(self, time: float, salient: bool) -> float:
        """When a sound that is first heard now began."""
        if not salient:
            self._rise = time
        elif time - self._rise <= self._tuning.max_backdating and not any(
            r.id for r in self._runs.values()
        ):
            return self._rise
        return max(time - HOP_SECONDS, 0)

    def _urgency(self, source: int) -> tuple[bool, bool, float]:
        special = self._choice.is_special(source)
        return self._labels[source].danger, special, self._runs[source].strength

    def _is_elected(self, source: int, score: float) -> bool:
        """Casts this window's vote, and says whether the source is now to be told."""
        run, label = self._runs[source], self._labels[source]
        if any(self._explains(other, source) for other in self._runs if other != source):
            return False
        run.votes += HOP_SECONDS
        return run.votes >= label.min_seconds or 0 < label.certain <= score

    def _explains(self, other: int, source: int) -> bool:
        """Whether `other` is the better name for what would be told as `source`."""
        run, own, choice = self._runs[other], self._runs[source], self._choice
        if not run.id and run.votes <= 0:
            return False
        if source in choice.lineage(other):
            return True
        kindred, apart = choice.are_kindred(other, source), abs(run.start - own.start)
        if choice.is_broad(other) or not (kindred or apart <= self._tuning.together_seconds):
            return False
        if self._urgency(other)[:2] != self._urgency(source)[:2]:
            return not choice.is_special(source) and (
                kindred or apart <= self._tuning.special_seconds
            )
        if self._labels[source].danger and not kindred:
            return False
        if run.id and (
            kindred or own.score < self._tuning.sure
        ):  # A second event must be clearly better.
            return self._tuning.rival * own.strength < run.strength
        return own.strength < self._tuning.rival * run.strength

    def _close(self, source: int) -> Iterator[pb.Sound]:
        if (run := self._runs.pop(source)).id:
            if max(run.start, run.last - self._tuning.max_trimming) < self._fall < run.last:
                run.last = self._fall
            yield self._event(run, final=True)

    def _event(self, run: _Run, final: bool) -> pb.Sound:
        totals, choice = run.totals, self._choice
        likely = [i for i in totals if totals[i] >= self._tuning.specific * max(totals.values())]
        index = max(likely, key=lambda i: (len([*choice.lineage(i)]), totals[i]))
        return pb.Sound(
            id=run.id,
            start=run.start,
            end=run.last,
            final=final,
            label=choice.told_as[index],
            score=round(run.score, 2),
            priority=pb.PRIORITY_DANGER if self._labels[index].danger else pb.PRIORITY_NORMAL,
        )
