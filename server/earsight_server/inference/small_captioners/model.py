"""Serves a small captioner: one run of its clip graph, and then a beam search over its words."""

from pathlib import Path

import numpy as np

from earsight_protos.bundle_pb2 import ClipCaptioner
from earsight_server.inference.sentence import as_sentence, unlooped
from earsight_server.runtime.engine import Engine, Model
from earsight_server.runtime.graph import Graph, Tensors

from .beam_search import beam_search


class SmallCaptioner:
    """Its graphs run sooner on one CPU thread than they could be handed to more, or to a GPU."""

    def __init__(self, folder: Path, model: ClipCaptioner) -> None:
        self.model = model
        self._clip, self._word = Graph(folder / model.clip_graph), Graph(folder / model.word_graph)
        self._vocabulary = (folder / model.vocabulary).read_text("utf-8-sig").split("\n")
        self.blank = self._clip.blank()

    def words(self, clips: list[Tensors]) -> list[str]:
        outputs = self._clip.stacked(clips)
        memory = {name: value for name, value in outputs.items() if name in self._word.shapes}
        found = beam_search(self._next_words, outputs["first_state"], memory, self.model.search)
        return [" ".join(self._vocabulary[word] for word in words) for words in found]

    def captions(self, clips: list[Tensors]) -> list[str]:
        return [as_sentence(unlooped(text)) for text in self.words(clips)]

    def _next_words(
        self, words: np.ndarray, state: np.ndarray, memory: Tensors
    ) -> tuple[np.ndarray, np.ndarray]:
        outputs = self._word({**memory, "words": words, "state": state})
        return outputs["scores"], outputs["next_state"]


class SmallCaptioners(Model):
    """The bundle's small captioners, each with a runner."""

    def __init__(self, engine: Engine) -> None:
        models = engine.manifest.clip_captioners
        self.by_name = {each.name: SmallCaptioner(engine.folder, each) for each in models}
        self.runners = {
            name: engine.runner("clip_caption", each.captions)
            for name, each in self.by_name.items()
        }
