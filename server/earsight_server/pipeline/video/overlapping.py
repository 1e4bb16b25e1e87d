"""The Bi-RRNN's offline proposals: every span that both directions believe in. Plain policy."""

from collections.abc import Sequence
from itertools import count
from typing import NamedTuple

import numpy as np

from earsight_protos.bundle_pb2 import ProposerModel
from earsight_server.errors import BadInput
from earsight_server.inference.features import STEP_SECONDS, Observation
from earsight_server.inference.proposer import Backward, Forward

from .timeline import Closed, Opened

MAX_HOURS = 4


class Proposal(NamedTuple):
    """A span of steps that may be an event."""

    score: float
    steps: range


def anchor_steps(anchors: Sequence[float]) -> list[int]:
    return [max(round(seconds / STEP_SECONDS), 1) for seconds in anchors]


def proposals(
    ahead: np.ndarray, back: np.ndarray | None, anchors: Sequence[float], threshold: float
) -> list[Proposal]:
    """From the scores (steps, anchors) of the spans that end, and that start, at each step. The
    best come first, and there is always one."""
    fused: dict[range, float] = {}
    for anchor, length in enumerate(anchor_steps(anchors)):
        if length <= len(ahead):
            scores = ahead[length - 1 :, anchor]
            scores = scores if back is None else scores * back[: len(scores), anchor]
            for first in {*np.flatnonzero(scores > threshold).tolist(), int(scores.argmax())}:
                steps = range(first, first + length)
                fused[steps] = max(float(scores[first]), fused.get(steps, 0.0))
    found = [Proposal(score, steps) for steps, score in fused.items()]
    found.sort(key=lambda each: (-each.score, each.steps.start, each.steps.stop))
    above = [each for each in found if each.score > threshold]
    return above or found[:1] or [Proposal(0.0, range(len(ahead)))]


class Overlapping:
    """Stands in for the timeline, and tells nothing until the media ends or the view is lost."""

    def __init__(self, model: ProposerModel, forward: Forward, backward: Backward) -> None:
        self._model, self._forward, self._backward = model, forward, backward
        self._seen: list[Observation] = []
        self._ahead: list[np.ndarray] = []
        self._keys, self.gap, self.cued = count(), 0.0, 0.0

    def add(self, observation: Observation) -> list[Opened | Closed]:
        if observation.time > MAX_HOURS * 3600:
            raise BadInput(f"overlapping events are for files of up to {MAX_HOURS} hours")
        self._seen.append(observation)
        self._ahead.append(self._forward(observation).spans)
        return []

    def finish(self, end: float) -> list[Opened | Closed]:
        seen, ahead, self._seen, self._ahead = self._seen, self._ahead, [], []
        if not seen:
            return []
        back = np.stack([scores.spans for scores in self._backward(seen)])
        found = proposals(np.stack(ahead), back, self._model.anchors, self._model.span_threshold)
        times = [*(each.time for each in seen), max(end, seen[-1].time)]
        changes: list[Opened | Closed] = []
        for start, stop in sorted((times[p.steps.start], times[p.steps.stop]) for p in found):
            key = next(self._keys)
            changes += [Opened(key, start, stop), Closed(key, start, stop)]
        return changes
