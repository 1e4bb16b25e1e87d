"""Turns texts into vectors with a tokenizer and a graph, and remembers the latest."""

import threading
from collections import OrderedDict
from collections.abc import Sequence

import numpy as np
from tokenizers import Tokenizer

from earsight_server.runtime.engine import Engine
from earsight_server.runtime.graph import Graph
from earsight_server.runtime.scheduler import Priority

REMEMBERED = 4096
MAX_CHARACTERS = 1000  # More than either model reads.


def tokenised(tokenizer: Tokenizer, texts: Sequence[str]) -> np.ndarray:
    """(texts, tokens), in lower case, which is all that these models have learnt."""
    return np.array(
        [each.ids for each in tokenizer.encode_batch([t.lower() for t in texts])], np.int64
    )


class TextVectors:
    """Its role names its claim on the device's memory, and its metrics."""

    def __init__(self, engine: Engine, role: str, graph: str, tokenizer: str) -> None:
        self._tokenizer = Tokenizer.from_file(str(engine.bundle.path(tokenizer)))
        self._graph = Graph(engine.bundle.path(graph), device := engine.part(role))
        self._runner = engine.runner(role, self._compute, device.batch, device)
        self._runner.warm_up("a", device.buckets)
        self._remembered: OrderedDict[str, np.ndarray] = OrderedDict()
        self._lock = threading.Lock()

    def __call__(self, texts: Sequence[str], priority: Priority) -> list[np.ndarray]:
        texts = [text[:MAX_CHARACTERS] for text in texts]
        with self._lock:
            vectors = {t: self._remembered[t] for t in texts if t in self._remembered}
        new = [text for text in dict.fromkeys(texts) if text not in vectors]
        vectors.update(zip(new, self._runner.map(new, priority), strict=True))
        with self._lock:
            for text, vector in vectors.items():
                self._remembered[text] = vector
                self._remembered.move_to_end(text)
            while len(self._remembered) > REMEMBERED:
                self._remembered.popitem(last=False)
        return [vectors[text] for text in texts]

    def _compute(self, texts: list[str]) -> list[np.ndarray]:
        items = self._graph.batch([{"tokens": row} for row in tokenised(self._tokenizer, texts)])
        return [item["vector"] for item in items]
