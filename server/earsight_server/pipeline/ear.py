"""Feeds one stream's windows to one sound model, and carries that model's state."""

import math
from collections import deque

import numpy as np

from earsight_protos.bundle_pb2 import SoundModel

from .audio import HOP_SAMPLES
from .features import Infer
from .graph import Tensors


class Ear:
    def __init__(self, model: SoundModel, infer: Infer, blank: Tensors) -> None:
        self._size, self._infer = model.window, infer
        self._state = {"state": blank["state"]} if model.memory else {}
        # Silence is not scored, but a graph with a state must catch up on it afterwards. A stream
        # begins after silence.
        behind = math.ceil(model.memory / HOP_SAMPLES)
        self._unheard = deque([blank["samples"]] * behind, behind + 1)

    def skip(self, window: np.ndarray) -> None:
        self._unheard.append(window[..., -self._size :])

    def hear(self, window: np.ndarray) -> Tensors:
        self.skip(window)
        while self._unheard:
            outputs = self._infer({"samples": self._unheard.popleft(), **self._state})
            self._state = {name: outputs[f"next_{name}"].copy() for name in self._state}
        return outputs
