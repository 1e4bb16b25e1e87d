"""The model that says how alike two texts are in meaning."""

from collections.abc import Sequence

import numpy as np

from earsight_server.runtime.bundle import Bundle
from earsight_server.runtime.device import Claim, Device
from earsight_server.runtime.engine import Engine, Model
from earsight_server.runtime.scheduler import Priority

from .texts import TextVectors

MEMORY_SHARE = 0.03  # Of the device's memory that the weights leave.


class SentenceEncoder(Model):
    at_start = False

    @classmethod
    def claims(cls, bundle: Bundle, device: Device) -> dict[str, Claim]:
        graph = bundle.manifest.sentence_encoder.graph
        return {"sentence": Claim(bundle.size(graph), MEMORY_SHARE)} if graph else {}

    def __init__(self, engine: Engine) -> None:
        engine.bundle.require("sentence_encoder")
        model = engine.manifest.sentence_encoder
        self.source = model.source
        self._vectors = TextVectors(engine, "sentence", model.graph, model.tokenizer)

    def encode(self, texts: Sequence[str], priority: Priority = Priority.LIVE) -> np.ndarray:
        """(texts, units), each of length 1."""
        return np.array(self._vectors(texts, priority))
