"""Feeds one stream's windows to one sound model, and carries that model's state."""

import math
from collections import deque

import numpy as np

from earsight_protos.bundle_pb2 import SoundModel

from .audio import HOP_SAMPLES
from .features import Infer
from .graph import Graph, Tensors


def _remembered_hops(model: SoundModel) -> int:
    return math.ceil(model.memory / HOP_SAMPLES)


def at_rest(model: SoundModel, graph: Graph) -> Tensors:
    """The graph's inputs after a long silence, which is how every stream begins."""
    inputs = dict(graph.blank())
    for _ in range(_remembered_hops(model)):
        inputs["state"] = graph.one(inputs)["next_state"]
    return inputs


class Ear:
    def __init__(self, model: SoundModel, infer: Infer, rest: Tensors) -> None:
        self._size, self._infer = model.window, infer
        self._state = {"state": rest["state"]} if model.memory else {}
        # Silence is not scored, but a graph with a state must catch up on it afterwards.
        self._unheard: deque[np.ndarray] = deque(maxlen=_remembered_hops(model) + 1)

    def skip(self, window: np.ndarray) -> None:
        self._unheard.append(window[..., -self._size :])

    def hear(self, window: np.ndarray, gain: float = 1.0) -> Tensors:
        self.skip(window)
        while self._unheard:
            samples = self._unheard.popleft()
            samples = samples if gain == 1 else (gain * samples).clip(-1, 1)
            outputs = self._infer({"samples": samples, **self._state})
            self._state = {name: outputs[f"next_{name}"].copy() for name in self._state}
        return outputs
