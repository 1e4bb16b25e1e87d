"""The Bi-RRNN that proposes events: each direction reads a stream one step at a time."""

from collections import deque
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from earsight_protos.bundle_pb2 import ProposerModel
from earsight_server.runtime.engine import Engine, Model, SharedGraph
from earsight_server.runtime.graph import Infer
from earsight_server.runtime.scheduler import Priority

from .features import Observation

HISTORY = 17  # Steps of appearance that one step of the network sees: its own and 16 before.
AGES = 8


class StepScores(NamedTuple):
    """What a direction makes of a step. For the backward one, read "ends" for "began"."""

    ages: np.ndarray  # The chance that the present event began 0, 1, ... AGES - 1 steps ago.
    spans: np.ndarray  # The chance that a span of each anchor's length, up to here, is an event.
    state: np.ndarray = np.zeros(0)


Forward = Callable[[Observation], StepScores]
Backward = Callable[[Sequence[Observation]], list[StepScores]]


class ProposerPass:
    """Carries one direction's state."""

    def __init__(self, infer: Infer, state_shape: Sequence[int]) -> None:
        self._infer = infer
        self.state = np.zeros(state_shape, np.float32)
        self._history: deque[Observation] = deque(maxlen=HISTORY)

    def __call__(self, observation: Observation) -> StepScores:
        self._history.extendleft([observation] * (1 if self._history else HISTORY))
        outputs = self._infer(
            {
                "appearance": np.stack([seen.appearance for seen in self._history]),
                "motion": np.stack([observation.motion, self._history[1].motion]),
                "state": self.state,
            }
        )
        self.state = outputs["next_state"].copy()  # Not a view that holds a whole batch.
        return StepScores(outputs["ages"], outputs["spans"], self.state)


def read_backward(
    infer: Infer, state_shape: Sequence[int], window: Sequence[Observation]
) -> list[StepScores]:
    """Scores a window from its end, and returns the scores in its own order."""
    return [*map(ProposerPass(infer, state_shape), reversed(window))][::-1]


class Proposers(Model):
    """The bundle's own, and those that belong to small captioners."""

    def __init__(self, engine: Engine) -> None:
        manifest = engine.manifest
        self._graphs: dict[str, SharedGraph] = {}
        for model in (manifest.proposer, *(each.proposer for each in manifest.clip_captioners)):
            paths = {model.forward_graph: "forward", model.backward_graph: "backward"}
            self._graphs |= {path: engine.share(path, role) for path, role in paths.items() if path}
        self._default = self._graphs[manifest.proposer.forward_graph]

    def passes(self, model: ProposerModel, priority: Priority) -> tuple[ProposerPass, Backward]:
        """For one stream."""
        forward, backward = self._graphs[model.forward_graph], self._graphs[model.backward_graph]
        shape = forward.graph.shapes["state"][1:]
        return (
            ProposerPass(forward.runner.caller(priority), shape),
            partial(read_backward, backward.runner.caller(priority), shape),
        )

    def try_out(self) -> None:
        self._default.runner.caller(Priority.BACKGROUND)(self._default.graph.blank())
