"""Turns a sound model's scores into events with a start and an end. Plain policy."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from earsight_protos import earsight_pb2 as pb
from earsight_protos.bundle_pb2 import SoundLabel

HOP_SECONDS = 0.25
SUSTAIN = 0.6  # Once begun, a sound goes on while it scores this share of its threshold.
PAUSE_SECONDS = 2.0  # A shorter pause, as between an alarm's beeps, ends no event.


@dataclass
class _Run:
    start: float
    last: float
    heard_seconds: float = 0.0
    score: float = 0.0
    id: int = 0  # Until it is told.


class SoundEvents:
    def __init__(self, labels: Sequence[SoundLabel], new_id: Callable[[], int]) -> None:
        self._labels, self._new_id = labels, new_id
        self._danger_first = sorted(range(len(labels)), key=lambda i: not labels[i].danger)
        self._runs: dict[int, _Run] = {}

    def add(self, time: float, scores: Sequence[float]) -> Iterator[pb.Sound]:
        """Takes the scores of the window that ends at `time`."""
        for index in self._danger_first:
            label, score = self._labels[index], scores[index]
            if score >= label.threshold:
                run = self._runs.setdefault(index, _Run(max(time - HOP_SECONDS, 0), time))
                run.last, run.score = time, max(run.score, score)
                run.heard_seconds += HOP_SECONDS
                if not run.id and run.heard_seconds >= label.min_seconds:
                    run.id = self._new_id()
                    yield self._event(index, run, final=False)
            elif index in self._runs:
                run = self._runs[index]
                if score >= label.threshold * SUSTAIN:
                    run.last = time
                elif not run.id or time - run.last >= PAUSE_SECONDS:
                    yield from self._close(index)

    def finish(self) -> Iterator[pb.Sound]:
        for index in list(self._runs):
            yield from self._close(index)

    def _close(self, index: int) -> Iterator[pb.Sound]:
        if (run := self._runs.pop(index)).id:
            yield self._event(index, run, final=True)

    def _event(self, index: int, run: _Run, final: bool) -> pb.Sound:
        label = self._labels[index]
        return pb.Sound(
            id=run.id,
            start=run.start,
            end=run.last,
            final=final,
            label=label.name,
            score=round(run.score, 2),
            priority=pb.PRIORITY_DANGER if label.danger else pb.PRIORITY_NORMAL,
        )
