"""Runs a captioner's two graphs: frames to image tokens, then tokens to the next one's chances."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from earsight_protos.bundle_pb2 import CaptionModel
from earsight_server.runtime.device import Claim, Device
from earsight_server.runtime.graph import Binding, Graph

ROOM = 128  # Tokens in a KV cache: a prompt and its caption.
VISION_SHARE = 0.6  # Of the memory that the two graphs' weights leave.

Read = Callable[[np.ndarray], np.ndarray]  # (batch, new) tokens -> (batch, vocabulary) chances


class Image(NamedTuple):
    frames: int
    tokens: Any  # (frames, patches, width), on the device.


class VlmGraphs:
    """Image tokens and the KV cache never leave the device. One batch is read at a time."""

    def __init__(self, vision: Graph, text: Graph) -> None:
        self._vision, self._text = vision, text
        self._caches = {name: s for name, s in text.shapes.items() if name.startswith("past_")}
        self._bindings: dict[int, Binding] = {}

    def see(self, frames: Sequence[np.ndarray]) -> Image:
        binding = Binding(self._vision, "image", self._vision.device.name)
        return Image(len(frames), binding.run({"pixels": np.stack(frames)}))

    def begin(self, image: Image, adapter: float) -> Read:
        if image.frames not in self._bindings:
            self._bindings[image.frames] = self._binding(image.frames, ROOM)
        return self._reader(self._bindings[image.frames], image, adapter)

    def begin_one(self, tiles: Sequence[Image], room: int) -> Read:
        """One text about all the tiles, by the stock model, with a cache of its own."""
        tokens = np.concatenate([tile.tokens.numpy() for tile in tiles], axis=1)
        return self._reader(self._binding(1, room), Image(1, tokens), 0)

    def _reader(self, binding: Binding, image: Image, adapter: float) -> Read:
        batch, length, real = image.frames, 0, self._text.floats["image"]
        fixed = {"image": image.tokens, "adapter": np.array([adapter], real)}

        def read(tokens: np.ndarray) -> np.ndarray:
            nonlocal length
            length += tokens.shape[1]
            last, total = np.full(batch, length - 1, np.int32), np.array([length], np.int32)
            return binding.run({**fixed, "tokens": tokens, "last": last, "length": total}).numpy()

        return read

    def _binding(self, batch: int, room: int) -> Binding:
        binding = Binding(self._text, "chances", "cpu")
        for name, (_, heads, _, depth) in self._caches.items():
            empty = np.zeros((batch, heads, room, depth), self._text.floats[name])
            binding.keep(name, f"next_{name}", empty)
        return binding


def decoder_claims(folder: Path, model: CaptionModel) -> list[Claim]:
    """The vision graph's, and the text graph's."""
    shares = (model.vision_graph, VISION_SHARE), (model.decoder_graph, 1 - VISION_SHARE)
    return [Claim((folder / name).stat().st_size, share) for name, share in shares]


def open_decoder(folder: Path, model: CaptionModel, device: Device) -> VlmGraphs:
    vision, text = device.divided(decoder_claims(folder, model))
    return VlmGraphs(
        Graph(folder / model.vision_graph, vision), Graph(folder / model.decoder_graph, text)
    )
