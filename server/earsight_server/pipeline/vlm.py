"""The `vlm` captioner: a vision tower, then greedy decoding with a KV cache."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

from earsight_protos.bundle_pb2 import CaptionModel

from .graph import Graph, Tensors
from .sentence import Sentence

MAX_TOKENS = 32


class Vlm:
    def __init__(self, folder: Path, model: CaptionModel, device: str, threads: int) -> None:
        self.model = model
        self._vision = Graph(folder / model.vision_graph, device, threads)
        self._decoder = Graph(folder / model.decoder_graph, device, threads)
        self._tokenizer = Tokenizer.from_file(str(folder / model.tokenizer))
        self._full_stop = self._tokenizer.token_to_id(".")
        self._empty_cache = {
            name: np.zeros((shape[0], 0, shape[2]), np.float32)
            for name, shape in self._decoder.shapes.items()
            if name.startswith("past_")
        }

    def see(self, pixels: np.ndarray) -> Tensors:
        """The decoder's state for a frame, before it has read any token."""
        return {**self._vision({"pixels": pixels}), **self._empty_cache}

    def read(self, state: Tensors, tokens: Sequence[int]) -> tuple[Tensors, np.ndarray]:
        """The state after `tokens`, and the logits of the token that follows them."""
        outputs = self._decoder({**state, "tokens": np.array(tokens, np.int64)})
        cache = {name: outputs[f"next_{name}"] for name in self._empty_cache}
        return {"image": state["image"], **cache}, outputs["logits"]

    def captions(self, frames: list[np.ndarray]) -> list[str]:
        return [self.caption(pixels) for pixels in frames]

    def caption(self, pixels: np.ndarray) -> str:
        state, logits = self.read(self.see(pixels), self.model.prompt)
        sentence = Sentence()
        tokens: list[int] = []
        while len(tokens) < MAX_TOKENS and (token := int(logits.argmax())) != self.model.end_token:
            tokens.append(token)
            state, logits = self.read(state, [token])
            odds = np.exp(logits - logits.max())
            stop_chance = (odds[self._full_stop] + odds[self.model.end_token]) / odds.sum()
            text, upcoming = map(self._tokenizer.decode, (tokens, [int(logits.argmax())]))
            if sentence.ends_at(text, float(stop_chance), upcoming):
                break
        return sentence.text
