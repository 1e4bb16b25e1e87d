"""Runs a direction of the Bi-RRNN over a stream, one step at a time."""

from collections import deque
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from .features import Infer, Observation

HISTORY = 17  # Steps of appearance that one step of the network sees: its own and 16 before.
AGES = 8


class Scores(NamedTuple):
    """What a direction makes of a step. For the backward one, read "ends" for "began"."""

    ages: np.ndarray  # The chance that the present event began 0, 1, ... AGES - 1 steps ago.
    spans: np.ndarray  # The chance that a span of each anchor's length, up to here, is an event.
    state: np.ndarray = np.zeros(0)


Forward = Callable[[Observation], Scores]
Backward = Callable[[Sequence[Observation]], list[Scores]]


class Reader:
    """Carries one direction's state."""

    def __init__(self, infer: Infer, state_shape: Sequence[int]) -> None:
        self._infer = infer
        self.state = np.zeros(state_shape, np.float32)
        self._history: deque[Observation] = deque(maxlen=HISTORY)

    def __call__(self, observation: Observation) -> Scores:
        self._history.extendleft([observation] * (1 if self._history else HISTORY))
        outputs = self._infer(
            {
                "appearance": np.stack([seen.appearance for seen in self._history]),
                "motion": np.stack([observation.motion, self._history[1].motion]),
                "state": self.state,
            }
        )
        self.state = outputs["next_state"].copy()  # Not a view that holds a whole batch.
        return Scores(outputs["ages"], outputs["spans"], self.state)


def read_backward(
    infer: Infer, state_shape: Sequence[int], window: Sequence[Observation]
) -> list[Scores]:
    """Scores a window from its end, and returns the scores in its own order."""
    return [*map(Reader(infer, state_shape), reversed(window))][::-1]
