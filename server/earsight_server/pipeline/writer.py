"""Serves a small captioner: one run of its clip graph, and then a beam search over its words."""

from pathlib import Path

import numpy as np

from earsight_protos.bundle_pb2 import ClipCaptioner

from .beams import beam_search
from .graph import Graph, Tensors
from .sentence import as_sentence


class Writer:
    """Its graphs run sooner on one CPU thread than they could be handed to more, or to a GPU."""

    def __init__(self, folder: Path, model: ClipCaptioner) -> None:
        self.model = model
        self._clip, self._word = Graph(folder / model.clip_graph), Graph(folder / model.word_graph)
        self._vocabulary = (folder / model.vocabulary).read_text("utf-8-sig").split("\n")
        self.blank = self._clip.blank()

    def words(self, clips: list[Tensors]) -> list[str]:
        memory = self._clip.stacked(clips)
        inputs = {name: value for name, value in memory.items() if name in self._word.shapes}

        def next_words(words: np.ndarray, state: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            outputs = self._word(inputs | {"words": words, "state": state})
            return outputs["scores"], outputs["next_state"]

        found = beam_search(next_words, memory["first_state"], self.model.search)
        return [" ".join(self._vocabulary[word] for word in words) for words in found]

    def captions(self, clips: list[Tensors]) -> list[str]:
        return [as_sentence(text) for text in self.words(clips)]
