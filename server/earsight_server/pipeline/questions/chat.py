"""Puts questions to the VLM. Use it only on the VLM's own thread."""

import math
from collections.abc import Iterator

import numpy as np

from earsight_server.config.tuning import WordingTuning
from earsight_server.errors import BadInput
from earsight_server.inference.vlm.model import Image
from earsight_server.inference.vlm.shared import SharedVlm

from .inquiry import PreparedInquiry
from .prose import Prose

MAX_TOKENS = 120


class Chat:
    def __init__(self, shared: SharedVlm, tuning: WordingTuning) -> None:
        self.tuning, self._shared = tuning, shared
        self._vlm, self._model = shared.vlm, shared.stock

    def caption(self, asked: PreparedInquiry) -> tuple[str, Image]:
        """As a stream's would be."""
        assert asked.inquiry.picture
        image = self._vlm.see([asked.inquiry.picture.rgb(self._shared.default.size)])
        return self._vlm.describe(self._shared.default, image, [self.tuning])[0], image

    def look(self, asked: PreparedInquiry) -> Iterator[Image]:
        """Sees each tile, or else the whole picture."""
        assert asked.inquiry.picture
        for pixels in asked.tiles or [asked.inquiry.picture.rgb(self._model.size)]:
            yield self._vlm.see([pixels])

    def odds(self, seen: list[Image], question: str) -> tuple[float, float]:
        """The log odds of yes, and what they are for a blank picture."""
        blank = [self._shared.blank_view] * len(seen)
        return self._odds(seen, question), self._odds(blank, question)

    def write(
        self, seen: list[Image], question: str, reply: Prose, opening: str = ""
    ) -> Iterator[str]:
        prompt = self._prompt(seen, question, opening and f" {opening}")
        most = min(MAX_TOKENS, self._model.context - len(prompt))
        read = self._vlm.begin_one(seen, len(prompt) + most)
        tokens: list[int] = []
        complete = False
        while len(tokens) < most:
            chances = read(np.array([tokens[-1:] or prompt]))[0]
            tokens.append(int(chances.argmax()))
            complete = tokens[-1] == self._model.end_token
            if complete or not reply.add(self._vlm.tokenizer.decode(tokens), float(chances.max())):
                break
            yield reply.text
        yield reply.finish(complete)

    def _odds(self, seen: list[Image], question: str) -> float:
        prompt = self._prompt(seen, question, "")
        chances = self._vlm.begin_one(seen, len(prompt))(np.array([prompt]))[0]
        yes, no = (
            sum(float(chances[self._vlm.tokenizer.encode(word).ids[0]]) for word in spellings)
            for spellings in ((" Yes", " yes"), (" No", " no"))
        )
        return math.log((yes + 1e-12) / (no + 1e-12))

    def _prompt(self, seen: list[Image], question: str, opening: str) -> list[int]:
        tokens = self._vlm.prompt(self._model, len(seen) > 1, question, opening)
        if len(tokens) >= self._model.context:
            raise BadInput("the question is too long for this bundle's captioner")
        return tokens
