"""SmolVLM's two graphs: frames to image tokens, then tokens to the next one's chances."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from earsight_protos.bundle_pb2 import CaptionModel
from earsight_server.runtime.device import Claim, Device
from earsight_server.runtime.graph import Binding, Graph

from .model import Image, Read, VisionLanguageModel

ROOM = 128  # Tokens in a KV cache: a prompt and its caption.
VISION_SHARE = 0.6  # Of the memory that the two graphs' weights leave.


class SmolVlm(VisionLanguageModel):
    """Image tokens and the KV cache never leave the device. One batch is read at a time."""

    architecture = "smolvlm"

    @classmethod
    def claims(cls, folder: Path, model: CaptionModel) -> list[Claim]:
        shares = (model.vision_graph, VISION_SHARE), (model.decoder_graph, 1 - VISION_SHARE)
        return [Claim((folder / name).stat().st_size, share) for name, share in shares]

    def __init__(self, folder: Path, model: CaptionModel, device: Device) -> None:
        super().__init__(folder, model, device)
        vision_part, text_part = device.divided(self.claims(folder, model))
        self._vision = Graph(folder / model.vision_graph, vision_part)
        self._text = text = Graph(folder / model.decoder_graph, text_part)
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
