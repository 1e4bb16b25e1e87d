"""Turns the sound models' scores into events with a start and an end. Plain policy."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np

from earsight_protos import earsight_pb2 as pb

from .audio import HOP_SECONDS
from .loudness import Level
from .vocabulary import Vocabulary

SUSTAIN = 0.5  # Once begun, a sound goes on while it scores this share of its threshold.
PAUSE_SECONDS = 2.0  # A shorter pause, as between an alarm's beeps, ends no event.
LEAK = 0.5  # Until a sound is told, each window without it takes back this much of a vote.
STEADY_BOOST = 2.0  # Thresholds rise this much while nothing stands out from the background,
SURE = 0.85  # but not past this score.
RIVAL = 0.7  # With less than this share of another's strength, a source is a second guess at it.
FADE = 0.95  # What is left of a source's strength after a window.
SPECIFIC = 0.6  # A kind names the event if it scores this share of its source's best label.
# Sources that begin as close as this may be one sound: any two, and one with a special one.
TOGETHER_SECONDS, SPECIAL_SECONDS = 5.0, 1.0
# A model is slow to know a sound, and to forget it. Within these seconds, the level tells better
# when it began and ended.
MAX_BACKDATING, MAX_TRIMMING = 3.0, 1.5
LASTING_SECONDS = 2.0  # A label that needs this many votes is of a sound that goes on.


@dataclass
class _Run:
    start: float
    last: float
    sparked: bool = False  # Whether it began with a lone click.
    votes: float = 0.0  # In seconds.
    strength: float = 0.0  # The recent peak of its scores, as a multiple of their thresholds.
    score: float = 0.0
    totals: dict[int, float] = field(default_factory=lambda: defaultdict(float))  # By label.
    id: int = 0  # Until it is told.


class SoundEvents:
    """Each source, such as a dog, has at most one run, whichever of its labels are heard."""

    def __init__(self, vocabulary: Vocabulary, new_id: Callable[[], int]) -> None:
        self._vocabulary, self._labels, self._new_id = vocabulary, vocabulary.labels, new_id
        self._faint = vocabulary.thresholds * SUSTAIN
        self._runs: dict[int, _Run] = {}
        self._rise = self._fall = 0.0  # When the level last left the background, and came back.

    @property
    def hears_danger(self) -> bool:
        """Whether one is open, or may be about to open."""
        return any(self._labels[source].danger for source in self._runs)

    def add(
        self, time: float, scores: np.ndarray, level: Level, lone: bool = False
    ) -> Iterator[pb.Sound]:
        """Takes the scores of the window that ends at `time`. Dangers come out first.

        `lone` says that it holds a click or two. They stay in a model's window for seconds, and
        would pass for a fire or a clock."""
        salient = level in (Level.RAISED, Level.FALLEN)
        start = self._start(time, salient)
        if level == Level.RAISED:
            self._fall = time
        for run in self._runs.values():
            run.strength *= FADE
        heard: set[int] = set()
        voters: dict[int, float] = {}
        for index in (scores >= self._faint).nonzero()[0].tolist():
            source, score = self._vocabulary.source(index), float(scores[index])
            threshold = float(self._vocabulary.thresholds[index])
            run = self._runs.setdefault(source, _Run(start, time, sparked=lone))
            run.last, run.score = time, max(run.score, score)
            run.strength = max(run.strength, score / threshold)
            run.totals[index] += score
            heard.add(source)
            if not (salient or self._vocabulary.is_special(source)):
                threshold = max(threshold, min(threshold * STEADY_BOOST, SURE))
            lasting = self._labels[source].min_seconds >= LASTING_SECONDS
            if score >= threshold and not run.id and not (lone and lasting and run.sparked):
                voters[source] = max(voters.get(source, 0), score)
        for source in sorted(voters, key=self._urgency, reverse=True):
            if self._is_elected(source, voters[source]):
                self._runs[source].id = self._new_id()
                yield self._event(self._runs[source], final=False)
        for source, run in list(self._runs.items()):
            if source not in heard:
                run.votes -= LEAK * HOP_SECONDS
                if time - run.last >= PAUSE_SECONDS or not (run.id or run.votes > 0):
                    yield from self._close(source)

    def finish(self) -> Iterator[pb.Sound]:
        for source in list(self._runs):
            yield from self._close(source)

    def _start(self, time: float, salient: bool) -> float:
        """When a sound that is first heard now began."""
        if not salient:
            self._rise = time
        elif time - self._rise <= MAX_BACKDATING and not any(r.id for r in self._runs.values()):
            return self._rise
        return max(time - HOP_SECONDS, 0)

    def _urgency(self, source: int) -> tuple[bool, bool, float]:
        special = self._vocabulary.is_special(source)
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
        run, own, vocabulary = self._runs[other], self._runs[source], self._vocabulary
        if not run.id and run.votes <= 0:
            return False
        if source in vocabulary.lineage(other):
            return True
        kindred, apart = vocabulary.are_kindred(other, source), abs(run.start - own.start)
        if vocabulary.is_broad(other) or not (kindred or apart <= TOGETHER_SECONDS):
            return False
        if self._urgency(other)[:2] != self._urgency(source)[:2]:
            return not vocabulary.is_special(source) and (kindred or apart <= SPECIAL_SECONDS)
        if self._labels[source].danger and not kindred:
            return False
        if run.id and (kindred or own.score < SURE):  # A second event must be clearly better.
            return RIVAL * own.strength < run.strength
        return own.strength < RIVAL * run.strength

    def _close(self, source: int) -> Iterator[pb.Sound]:
        if (run := self._runs.pop(source)).id:
            if max(run.start, run.last - MAX_TRIMMING) < self._fall < run.last:
                run.last = self._fall
            yield self._event(run, final=True)

    def _event(self, run: _Run, final: bool) -> pb.Sound:
        totals, vocabulary = run.totals, self._vocabulary
        likely = [i for i in totals if totals[i] >= SPECIFIC * max(totals.values())]
        index = max(likely, key=lambda i: (len([*vocabulary.lineage(i)]), totals[i]))
        return pb.Sound(
            id=run.id,
            start=run.start,
            end=run.last,
            final=final,
            label=vocabulary.told_as[index],
            score=round(run.score, 2),
            priority=pb.PRIORITY_DANGER if self._labels[index].danger else pb.PRIORITY_NORMAL,
        )
