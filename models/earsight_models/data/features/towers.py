"""A bundle's image-text model, as a source of features."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from tokenizers import Tokenizer

from earsight_server.inference.texts import tokenised
from earsight_server.runtime.bundle import Bundle
from earsight_server.runtime.device import Device
from earsight_server.runtime.graph import Graph, Tensors


class Towers:
    def __init__(self, bundle: Bundle, device: Device) -> None:
        self._bundle, self._model = bundle, bundle.manifest.image_text
        self._device = device.for_precision("int8" if bundle.manifest.target == "cpu" else "fp16")
        self._image = Graph(bundle.path(self._model.image_graph), self._device)

    def see(self, item: Tensors) -> Tensors:
        """As an appearance graph would."""
        return {"features": self._image.one(item)["vector"]}

    def read(self, texts: Sequence[str]) -> np.ndarray:
        """(texts, units). Each runs alone, since an int8 batch shares one scale."""
        tokenizer, graph = self._text
        return np.stack(
            [graph.one({"tokens": row})["vector"] for row in tokenised(tokenizer, texts)]
        )

    @cached_property
    def _text(self) -> tuple[Tokenizer, Graph]:
        path = self._bundle.path
        tokenizer = Tokenizer.from_file(str(path(self._model.tokenizer)))
        return tokenizer, Graph(path(self._model.text_graph), self._device)
