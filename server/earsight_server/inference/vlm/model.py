"""What any vision-language model offers, and the greedy decoding of captions on top of that."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np
from tokenizers import Tokenizer

from earsight_protos.bundle_pb2 import CaptionModel
from earsight_server.config.tuning import TUNING, WordingTuning
from earsight_server.inference.choices import Choice, ChosenText
from earsight_server.inference.sentence import Sentence, is_finished
from earsight_server.runtime.device import Claim, Device

MAX_TOKENS = 32


Read = Callable[[np.ndarray], np.ndarray]  # (batch, new) tokens -> (batch, vocabulary) chances


class Image(NamedTuple):
    """Frames as the language model takes them."""

    frames: int
    tokens: Any  # (frames, patches, width), on the device.


class CaptionRequest(NamedTuple):
    """One frame to caption."""

    model: CaptionModel
    pixels: np.ndarray
    tuning: WordingTuning = TUNING.wording


class VisionLanguageModel(ABC):
    """One subclass for each architecture. It serves every captioner that has the same graphs as
    the one that it was opened with, and must be used from one thread at a time."""

    architecture: ClassVar[str]  # As a manifest names it.

    @classmethod
    @abstractmethod
    def claims(cls, folder: Path, model: CaptionModel) -> list[Claim]:
        """What each of its graphs needs of a device's memory."""

    def __init__(self, folder: Path, model: CaptionModel, device: Device) -> None:
        self._device = device
        self.tokenizer = Tokenizer.from_file(str(folder / model.tokenizer))
        self._stops = np.array([self.tokenizer.token_to_id("."), model.end_token])

    @abstractmethod
    def see(self, frames: Sequence[np.ndarray]) -> Image: ...

    @abstractmethod
    def begin(self, image: Image, adapter: float) -> Read:
        """A text about each frame. It may share its memory with the next that is begun."""

    @abstractmethod
    def begin_one(self, tiles: Sequence[Image], room: int) -> Read:
        """One text of up to `room` tokens about all the tiles, by the stock model."""

    def prompt(self, model: CaptionModel, tiled: bool, question: str, opening: str) -> list[int]:
        template = model.template
        patch = self.tokenizer.token_to_id(template.patch)
        patches = template.patch * sum(token == patch for token in model.prompt)
        images = (template.tiled if tiled else template.whole).format(patches=patches)
        question = question.strip().replace("<", "< ")  # So that it holds no token of the template.
        text = template.turn.format(images=images, question=question, opening=opening)
        return self.tokenizer.encode(text).ids

    def captions(self, requests: Sequence[CaptionRequest]) -> list[str]:
        texts: dict[int, str] = {}
        for name, model in {each.model.name: each.model for each in requests}.items():
            own = [i for i, each in enumerate(requests) if each.model.name == name]
            rows = [requests[own[row]] for row in self._device.padded(len(own))]
            image, tunings = (
                self.see([each.pixels for each in rows]),
                [each.tuning for each in rows],
            )
            texts.update(zip(own, self.describe(model, image, tunings), strict=False))
        return [texts[i] for i in range(len(requests))]

    def describe(
        self, model: CaptionModel, image: Image, tunings: Sequence[WordingTuning]
    ) -> list[str]:
        """A sentence for each frame that has been seen."""
        read, count = self.begin(image, model.adapter), image.frames
        chances = read(np.tile(model.prompt, (count, 1)))
        tokens = chances.argmax(1)[:, None]
        choices = [[Choice.likeliest(row, self.tokenizer.decode)] for row in chances]
        sentences = [Sentence(tuning, adapted=bool(model.adapter)) for tuning in tunings]
        writing = {row for row in range(count) if tokens[row, 0] != model.end_token}
        while writing and tokens.shape[1] <= MAX_TOKENS:
            chances = read(np.ascontiguousarray(tokens[:, -1:]))
            tokens = np.column_stack([tokens, chances.argmax(1)])
            for row in sorted(writing):
                choices[row].append(Choice.likeliest(chances[row], self.tokenizer.decode))
                *written, following = tokens[row].tolist()
                text, upcoming = map(self.tokenizer.decode, (written, [following]))
                stop_chance = float(chances[row, self._stops].sum())
                ended = sentences[row].ends_at(text, stop_chance, upcoming)
                whole = self.tokenizer.decode([*written, following])
                if not ended and is_finished(whole.split()):  # No need to read its full stop.
                    ended = sentences[row].ends_at(whole, 1, "")
                if ended or following == model.end_token:
                    writing.remove(row)
        return [ChosenText.of(s.text, own) for s, own in zip(sentences, choices, strict=True)]
