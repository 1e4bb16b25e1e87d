"""The models that score sounds, scenes and taught sounds."""

import math
from collections import deque

import numpy as np

from earsight_protos.bundle_pb2 import SoundModel
from earsight_server.media.audio import HOP_SAMPLES
from earsight_server.runtime.engine import Engine, Model
from earsight_server.runtime.graph import Graph, Infer, Tensors
from earsight_server.runtime.scheduler import Priority

NEXT = "next_"  # An output `next_state` is the next input `state`.


def _remembered_hops(model: SoundModel) -> int:
    return math.ceil(model.memory / HOP_SAMPLES)


def _carried(outputs: Tensors) -> dict[str, np.ndarray]:
    """The state for the next window. It is copied, or it would keep its whole batch in memory."""
    return {
        name[len(NEXT) :]: each.copy() for name, each in outputs.items() if name.startswith(NEXT)
    }


def at_rest(model: SoundModel, graph: Graph) -> Tensors:
    """The graph's inputs after a long silence, which is how every stream begins."""
    inputs = dict(graph.blank())
    for _ in range(_remembered_hops(model)):
        inputs |= _carried(graph.one(inputs))
    return inputs


class SoundScorer:
    """Feeds one stream's windows to one model, and carries that model's state."""

    def __init__(self, model: SoundModel, infer: Infer, rest: Tensors) -> None:
        self._size, self._infer = model.window, infer
        self._state = {name: each for name, each in rest.items() if name != "samples"}
        # Silence is not scored, but a graph with a state must catch up on it afterwards.
        self._unheard: deque[np.ndarray] = deque(maxlen=_remembered_hops(model) + 1)

    def skip(self, window: np.ndarray) -> None:
        self._unheard.append(window[..., -self._size :])

    def hear(self, window: np.ndarray) -> Tensors:
        self.skip(window)
        while self._unheard:
            outputs = self._infer({"samples": self._unheard.popleft(), **self._state})
            self._state = _carried(outputs)
        return outputs


class SoundModels(Model):
    """The bundle's sound, scene and taught models, each with a runner."""

    def __init__(self, engine: Engine) -> None:
        manifest = engine.manifest
        roles = {"sound": [manifest.sound], "scene": [manifest.scene], "taught": manifest.taught}
        models = [(each, role) for role, own in roles.items() for each in own if each.graph]
        self._graphs = {each.graph: engine.share(each.graph, role) for each, role in models}
        self._rests = {m.graph: at_rest(m, self._graphs[m.graph].graph) for m, _ in models}
        self._default = manifest.sound

    def scorer(self, model: SoundModel, priority: Priority) -> SoundScorer:
        infer = self._graphs[model.graph].runner.caller(priority)
        return SoundScorer(model, infer, self._rests[model.graph])

    def try_out(self) -> None:
        silence = np.zeros(self._default.window, np.float32)
        self.scorer(self._default, Priority.BACKGROUND).hear(silence)
