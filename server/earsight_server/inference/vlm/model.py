"""The vision-language captioners: greedy decoding of a batch of frames, in step."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from tokenizers import Tokenizer

from earsight_protos.bundle_pb2 import CaptionModel
from earsight_server.inference.sentence import ADAPTED_BRIEF_WORDS, BRIEF_WORDS, Sentence
from earsight_server.runtime.device import Device

from .graphs import Image, open_decoder

MAX_TOKENS = 32


class CaptionRequest(NamedTuple):
    model: CaptionModel
    pixels: np.ndarray


class Vlm:
    """Serves every captioner that has the same graphs as the one that it was opened with."""

    def __init__(self, folder: Path, model: CaptionModel, device: Device) -> None:
        self.decoder = open_decoder(folder, model, device)
        self._device = device
        self.tokenizer = Tokenizer.from_file(str(folder / model.tokenizer))
        self._stops = np.array([self.tokenizer.token_to_id("."), model.end_token])

    def captions(self, requests: Sequence[CaptionRequest]) -> list[str]:
        texts: dict[int, str] = {}
        for name, model in {each.model.name: each.model for each in requests}.items():
            own = [i for i, each in enumerate(requests) if each.model.name == name]
            frames = [requests[own[row]].pixels for row in self._device.padded(len(own))]
            texts.update(zip(own, self.describe(model, self.decoder.see(frames)), strict=False))
        return [texts[i] for i in range(len(requests))]

    def describe(self, model: CaptionModel, image: Image) -> list[str]:
        """A sentence for each frame that the decoder has seen."""
        read, count = self.decoder.begin(image, model.adapter), image.frames
        tokens = read(np.tile(model.prompt, (count, 1))).argmax(1)[:, None]
        brief = ADAPTED_BRIEF_WORDS if model.adapter else BRIEF_WORDS
        sentences = [Sentence(brief) for _ in range(count)]
        writing = {row for row in range(count) if tokens[row, 0] != model.end_token}
        while writing and tokens.shape[1] <= MAX_TOKENS:
            chances = read(np.ascontiguousarray(tokens[:, -1:]))
            tokens = np.column_stack([tokens, chances.argmax(1)])
            for row in sorted(writing):
                *written, following = tokens[row].tolist()
                text, upcoming = map(self.tokenizer.decode, (written, [following]))
                stop_chance = float(chances[row, self._stops].sum())
                ended = sentences[row].ends_at(text, stop_chance, upcoming)
                if ended or following == model.end_token:
                    writing.remove(row)
        return [sentence.text for sentence in sentences]
