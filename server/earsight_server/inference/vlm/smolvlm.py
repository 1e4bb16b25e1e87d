"""SmolVLM's graphs: frames to image tokens, then tokens to the next one's chances."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from earsight_protos.bundle_pb2 import CaptionModel
from earsight_server.runtime.device import Claim, Device
from earsight_server.runtime.graph import Binding, Graph

from .model import Image, Read, VisionLanguageModel

ROOM = 128  # Tokens in a KV cache: a prompt and its caption.
VISION_SHARE = 0.6  # Of the memory that the graphs' weights leave.


class SmolVlm(VisionLanguageModel):
    """Image tokens and the KV cache never leave the device. One batch is read at a time."""

    architecture = "smolvlm"

    @classmethod
    def claims(cls, folder: Path, model: CaptionModel) -> list[Claim]:
        decoders = _decoders(model)
        shares = {model.vision_graph: VISION_SHARE}
        shares |= dict.fromkeys(decoders, (1 - VISION_SHARE) / len(decoders))
        return [Claim((folder / name).stat().st_size, share) for name, share in shares.items()]

    def __init__(self, folder: Path, model: CaptionModel, device: Device) -> None:
        super().__init__(folder, model, device)
        vision_part, *parts = device.divided(self.claims(folder, model))
        self._vision = Graph(folder / model.vision_graph, vision_part)
        decoders = [Graph(folder / n, p) for n, p in zip(_decoders(model), parts, strict=True)]
        self._text, self._adapted, self._strength = decoders[0], decoders[-1], model.adapter
        self._caches = {n: s for n, s in self._text.shapes.items() if n.startswith("past_")}
        self._bindings: dict[int, dict[Graph, Binding]] = {}

    def see(self, frames: Sequence[np.ndarray]) -> Image:
        binding = Binding(self._vision, "image", self._vision.device.name)
        return Image(len(frames), binding.run({"pixels": np.stack(frames)}))

    def begin(self, image: Image, adapter: float) -> Read:
        if image.frames not in self._bindings:
            self._bindings[image.frames] = self._bound(
                {self._text, self._adapted}, image.frames, ROOM
            )
        decoder = self._adapted if adapter == self._strength else self._text
        return self._reader(self._bindings[image.frames][decoder], image, adapter)

    def begin_one(self, tiles: Sequence[Image], room: int) -> Read:
        tokens = np.concatenate([tile.tokens.numpy() for tile in tiles], axis=1)
        return self._reader(self._bound({self._text}, 1, room)[self._text], Image(1, tokens), 0)

    def _reader(self, binding: Binding, image: Image, adapter: float) -> Read:
        batch, length, real = image.frames, 0, self._text.floats["image"]
        fixed = {"image": image.tokens, "adapter": np.array([adapter], real)}

        def read(tokens: np.ndarray) -> np.ndarray:
            nonlocal length
            length += tokens.shape[1]
            last, total = np.full(batch, length - 1, np.int32), np.array([length], np.int32)
            return binding.run({**fixed, "tokens": tokens, "last": last, "length": total}).numpy()

        return read

    def _bound(self, decoders: set[Graph], batch: int, room: int) -> dict[Graph, Binding]:
        """They share one KV cache."""
        bindings = {each: Binding(each, "chances", "cpu") for each in decoders}
        for name, (_, heads, _, depth) in self._caches.items():
            cache = np.zeros((batch, heads, room, depth), self._text.floats[name])
            for binding in bindings.values():
                cache = binding.keep(name, f"next_{name}", cache)
        return bindings


def _decoders(model: CaptionModel) -> list[str]:
    return [name for name in (model.decoder_graph, model.merged_graph) if name]
