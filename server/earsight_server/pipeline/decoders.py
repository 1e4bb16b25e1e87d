"""Runs a captioner's two graphs: frames to image tokens, then tokens to the next one's chances."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from earsight_protos.bundle_pb2 import CaptionModel

from .device import Device
from .graph import Binding, Graph

ROOM = 128  # Tokens in a KV cache: a prompt and its answer.
VISION_SHARE = 0.6  # Of the device's memory.

Read = Callable[[np.ndarray], np.ndarray]  # (batch, new) tokens -> (batch, vocabulary) chances


class Image(NamedTuple):
    frames: int
    tokens: Any  # (frames, patches, width), on the device.


class Decoder:
    """Image tokens and the KV cache never leave the device. One batch is read at a time."""

    def __init__(self, vision: Graph, text: Graph) -> None:
        self._vision, self._text = vision, text
        self._caches = {name: s for name, s in text.shapes.items() if name.startswith("past_")}
        self._bindings: dict[int, Binding] = {}

    def see(self, frames: Sequence[np.ndarray]) -> Image:
        binding = Binding(self._vision, "image", self._vision.device.name)
        return Image(len(frames), binding.run({"pixels": np.stack(frames)}))

    def begin(self, image: Image, adapter: float) -> Read:
        batch, length = image.frames, 0
        binding, real = self._binding(batch), self._text.floats["image"]
        fixed = {"image": image.tokens, "adapter": np.array([adapter], real)}

        def read(tokens: np.ndarray) -> np.ndarray:
            nonlocal length
            length += tokens.shape[1]
            last, total = np.full(batch, length - 1, np.int32), np.array([length], np.int32)
            return binding.run({**fixed, "tokens": tokens, "last": last, "length": total}).numpy()

        return read

    def _binding(self, batch: int) -> Binding:
        if batch not in self._bindings:
            binding = Binding(self._text, "chances", "cpu")
            for name, (_, heads, _, depth) in self._caches.items():
                empty = np.zeros((batch, heads, ROOM, depth), self._text.floats[name])
                binding.keep(name, f"next_{name}", empty)
            self._bindings[batch] = binding
        return self._bindings[batch]


class UnbatchedDecoder(Decoder):
    """For bundle format 1, whose graphs take one frame, grow their cache, and give logits."""

    def see(self, frames: Sequence[np.ndarray]) -> Image:
        return Image(len(frames), [self._vision({"pixels": each})["image"] for each in frames])

    def begin(self, image: Image, adapter: float) -> Read:
        empty = {name: np.zeros((s[0], 0, s[2]), np.float32) for name, s in self._caches.items()}
        states = [{"image": each, **empty} for each in image.tokens]

        def read_row(state: dict[str, np.ndarray], tokens: np.ndarray) -> np.ndarray:
            outputs = self._text({**state, "tokens": tokens})
            state.update({name: outputs[f"next_{name}"] for name in empty})
            odds = np.exp(outputs["logits"] - outputs["logits"].max())
            return odds / odds.sum()

        return lambda tokens: np.stack([*map(read_row, states, tokens)])


def open_decoder(folder: Path, model: CaptionModel, device: Device) -> Decoder:
    vision = Graph(folder / model.vision_graph, device.share(VISION_SHARE))
    text = Graph(folder / model.decoder_graph, device.share(1 - VISION_SHARE))
    return (Decoder if "length" in text.shapes else UnbatchedDecoder)(vision, text)
