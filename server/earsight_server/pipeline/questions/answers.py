"""Has the VLM describe a picture, read it, or answer a question about it, a word at a time."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import av
import numpy as np

from earsight_protos.bundle_pb2 import CaptionModel
from earsight_protos.limits import MAX_QUESTION_LENGTH
from earsight_protos.statuses import MEANINGS, Code
from earsight_server.errors import BadInput
from earsight_server.inference.vlm.graphs import Image
from earsight_server.inference.vlm.model import Vlm
from earsight_server.media.picture import Picture
from earsight_server.pipeline.view import CLEAR, View

from .intents import CANNOT_TELL, Intent, about_people, as_yes_or_no, intent_of, is_verdict, verdict
from .reply import Prose, Reading

GRID = 2  # Tiles along each side.
MAX_TOKENS = 120
# The model's chat template.
IMAGE, EDGE = "<image>", "<fake_token_around_image>"
TEMPLATE = "<|im_start|>User:{images}{question}<end_of_utterance>\nAssistant:{opening}"


def require_question(question: str) -> None:
    if len(question) > MAX_QUESTION_LENGTH:
        raise BadInput(f"a question may have at most {MAX_QUESTION_LENGTH} characters")


@dataclass(frozen=True)
class Inquiry:
    picture: Picture | None
    question: str = ""
    detail: bool = False
    brief: bool = False


@dataclass(frozen=True)
class Subject:
    """An inquiry's picture, scaled before its turn with the VLM comes."""

    inquiry: Inquiry
    condition: str
    tiles: list[np.ndarray]

    @classmethod
    def of(cls, inquiry: Inquiry, model: CaptionModel) -> Self:
        if (picture := inquiry.picture) is None:
            return cls(inquiry, Code.NO_PICTURE, [])
        tiles = []
        if inquiry.detail and picture.longest_side > 1.25 * model.size:
            rows = np.split(picture.rgb(GRID * model.size), GRID)
            tiles = [np.ascontiguousarray(t) for row in rows for t in np.split(row, GRID, axis=1)]
        condition = View.of(picture).condition
        # A page of small print is blank in a thumbnail.
        if condition != CLEAR and any(map(_has_edges, tiles or [picture.rgb(model.size)])):
            condition = CLEAR
        return cls(inquiry, condition, tiles)

    @property
    def excuse(self) -> str:
        """What to say if the VLM is not to be asked."""
        if intent_of(self.inquiry.question) == Intent.SAFETY:
            return "I can't judge what is safe."
        if self.condition == Code.NO_PICTURE:
            return "There is no picture."
        return "" if self.condition == CLEAR else MEANINGS[self.condition].text


def _has_edges(pixels: np.ndarray) -> bool:
    """Whether a light ground has marks far darker than noise would make."""
    gray = av.VideoFrame.from_ndarray(pixels).to_ndarray(format="gray").astype(np.int16)
    return bool(np.median(gray) > 64 and (np.abs(gray[:, 2:] - gray[:, :-2]) > 64).sum() > 20)


class Answers:
    """For the caption stage's thread, which owns the VLM."""

    def __init__(self, vlm: Vlm, captioner: CaptionModel, stock: CaptionModel) -> None:
        self._vlm, self._captioner, self.stock = vlm, captioner, stock
        self._tokenizer = vlm.tokenizer

    def words(self, subject: Subject) -> Iterator[str]:
        """All the words so far, after each piece of work, whether or not there are new ones."""
        inquiry, intent = subject.inquiry, intent_of(subject.inquiry.question)
        assert inquiry.picture
        if intent == Intent.DESCRIPTION:
            yield from self._description(inquiry.picture, subject)
            return
        if intent == Intent.UNKNOWABLE:
            yield CANNOT_TELL
            return
        if intent == Intent.PEOPLE:
            yield about_people(self._caption(inquiry.picture)[0])
            return
        seen: list[Image] = []
        for pixels in subject.tiles or [inquiry.picture.rgb(self.stock.size)]:
            seen.append(self._vlm.decoder.see([pixels]))
            yield ""
        if intent == Intent.YES_OR_NO:
            views = seen, [self._blank] * len(seen)
            yield verdict(*(self._odds(each, inquiry.question) for each in views))
            return
        reading, text = intent == Intent.READING, ""
        told = self._read(seen) if reading else self._write(seen, inquiry.question, Prose(2, True))
        for text in told:
            if not reading and is_verdict(text):  # It has not been weighed against a blank view.
                text = ""
                break
            yield text
        yield text or ("I can't make out any text." if reading else CANNOT_TELL)

    @cached_property
    def _blank(self) -> Image:
        return self._vlm.decoder.see(
            [np.full((self.stock.size, self.stock.size, 3), 128, np.uint8)]
        )

    def _caption(self, picture: Picture) -> tuple[str, Image]:
        image = self._vlm.decoder.see([picture.rgb(self._captioner.size)])
        return self._vlm.describe(self._captioner, image)[0], image

    def _description(self, picture: Picture, subject: Subject) -> Iterator[str]:
        """It opens with the caption, which is truer than the stock model's own first sentence."""
        see = self._vlm.decoder.see
        text, image = self._caption(picture)
        yield (caption := text)
        if subject.inquiry.brief:
            return
        for more in self._write([image], "Describe this image.", Prose(2, False), caption):
            yield (text := f"{caption} {more}".strip())
        seen = []
        for tile in subject.tiles:
            seen.append(see([tile]))
            yield text
        for more in self._read(seen) if seen else ():
            yield f"{text} {more}".strip()

    def _read(self, seen: list[Image]) -> Iterator[str]:
        return self._write(seen, "What does the text say?", Reading(), Reading.OPENING)

    def _odds(self, seen: list[Image], question: str) -> float:
        prompt = self._prompt(seen, as_yes_or_no(question), "")
        chances = self._vlm.decoder.begin_one(seen, len(prompt))(np.array([prompt]))[0]
        yes, no = (
            sum(float(chances[self._tokenizer.encode(word).ids[0]]) for word in spellings)
            for spellings in ((" Yes", " yes"), (" No", " no"))
        )
        return math.log((yes + 1e-12) / (no + 1e-12))

    def _write(
        self, seen: list[Image], question: str, reply: Prose | Reading, opening: str = ""
    ) -> Iterator[str]:
        prompt = self._prompt(seen, question, opening and f" {opening}")
        most = min(MAX_TOKENS, self.stock.context - len(prompt))
        read = self._vlm.decoder.begin_one(seen, len(prompt) + most)
        tokens: list[int] = []
        complete = False
        while len(tokens) < most:
            chances = read(np.array([tokens[-1:] or prompt]))[0]
            tokens.append(int(chances.argmax()))
            complete = tokens[-1] == self.stock.end_token
            if complete or not reply.add(self._tokenizer.decode(tokens), float(chances.max())):
                break
            yield reply.text
        yield reply.finish(complete)

    def _prompt(self, seen: list[Image], question: str, opening: str) -> list[int]:
        placeholder = self._tokenizer.token_to_id(IMAGE)
        patches = IMAGE * sum(token == placeholder for token in self.stock.prompt)
        sides = range(1, GRID + 1)
        rows = ("".join(f"{EDGE}<row_{r}_col_{c}>{patches}" for c in sides) + "\n" for r in sides)
        images = f"{EDGE}<global-img>{patches}" if len(seen) == 1 else "".join(rows)
        question = question.strip().replace("<", "< ")  # So that it holds no token of the template.
        text = TEMPLATE.format(images=images + EDGE, question=question, opening=opening)
        tokens: list[int] = self._tokenizer.encode(text).ids
        if len(tokens) >= self.stock.context:
            raise BadInput("the question is too long for this bundle's captioner")
        return tokens
