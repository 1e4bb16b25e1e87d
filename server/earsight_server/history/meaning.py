"""Turns a search's text into what the store can look for: words, labels and vectors."""

import re
from collections.abc import Awaitable, Callable, Sequence
from typing import Literal, NamedTuple

import numpy as np

from earsight_protos import earsight_pb2 as pb
from earsight_protos.bundle_pb2 import Manifest
from earsight_server.config.search_tuning import SearchTuning
from earsight_server.inference.image_text import ImageText
from earsight_server.inference.sentence_encoder import SentenceEncoder
from earsight_server.pipeline.audio.labels import SoundLabels
from earsight_server.pipeline.grounding.nouns import read_noun
from earsight_server.pipeline.grounding.vocabulary import VOCABULARY, names, prompt
from earsight_server.runtime.engine import Engine
from earsight_server.runtime.scheduler import Priority

from .selection import all_of, any_of, with_words
from .synonyms import NOISES, other_words
from .tags import phrase_tag
from .vectors import Vector

FILLERS = names("""a, an, the, is, are, was, were, be, of, in, on, at, to, with, and, there, any,
    some, it, its, his, her, their""")
TIE = 0.01  # Between two cosines.
NAME_WORDS = 2  # A text of more words is a sentence.

Role = Literal["image_text", "sentence_encoder"]
Embed = Callable[[Role, Sequence[str], Priority], Awaitable[np.ndarray]]


def embed(engine: Engine, role: Role, texts: Sequence[str], priority: Priority) -> np.ndarray:
    """(texts, units), by the model that has that role in the bundle."""
    if role == "image_text":
        return engine.model(ImageText).read(texts, priority)
    return engine.model(SentenceEncoder).encode(texts, priority)


class Look(NamedTuple):
    """What pictures are compared with."""

    model: str
    wordings: np.ndarray  # Of the query: (wordings, units).
    rivals: np.ndarray  # Of everything else that a picture might show.
    scale: float
    bias: float
    is_name: bool

    def logits(self, views: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each picture: of the query, and of its best rival."""
        own, other = ((views @ each.T).max(1) for each in (self.wordings, self.rivals))
        return self.scale * own + self.bias, self.scale * other + self.bias


class Query(NamedTuple):
    """A part is None if the bundle lacks its model."""

    terms: str  # For the full-text index.
    look: Look | None = None
    meaning: Vector | None = None


async def read_query(text: str, manifest: Manifest, embed: Embed, tuning: SearchTuning) -> Query:
    spelt = re.findall(r"\w+", text.lower())
    words = [word for word in spelt if word not in FILLERS] or spelt
    if not words:
        return Query(any_of([]))
    choices, sounds = {word: [*other_words(word)] for word in words}, []
    is_name, look, meaning = len(words) <= NAME_WORDS, None, None
    if manifest.HasField("sentence_encoder"):
        kinds = [(w, label) for w in words if not (n := read_noun(w)).exact for label in n.labels]
        vectors = await _meanings([text, *(each for pair in kinds for each in pair)], embed)
        meaning = Vector(manifest.sentence_encoder.source, vectors[text])
        for word, label in kinds:
            if vectors[word] @ vectors[label] >= tuning.least_kinship:
                choices[word] += other_words(label)
        if is_name:
            sounds = await _sound_tags(meaning, manifest, embed, tuning)
    if manifest.HasField("image_text"):
        look = await _look(text, is_name, manifest, embed)
    return Query(any_of([all_of(map(with_words, choices.values())), *sounds]), look, meaning)


async def _meanings(texts: list[str], embed: Embed) -> dict[str, np.ndarray]:
    return dict(zip(texts, await embed("sentence_encoder", texts, Priority.LIVE), strict=True))


async def _sound_tags(
    meaning: Vector, manifest: Manifest, embed: Embed, tuning: SearchTuning
) -> list[str]:
    """Those of the sound that a name means, if it means one."""
    labels = SoundLabels(manifest.sound, manifest.taught, pb.SoundOptions())
    heard = {word: name for name in labels.names for word in NOISES.get(name, ())}
    heard |= {name: name for name in labels.names}
    # Things are rivals, or a cat would be taken for the nearest sound, which is "Dog".
    vectors = await _meanings([*heard, *VOCABULARY], embed)
    likeness = {name: vector @ meaning.values for name, vector in vectors.items()}
    nearest = max(heard, key=likeness.__getitem__)
    if likeness[nearest] < max(tuning.least_sound, max(likeness.values()) - TIE):
        return []
    return [phrase_tag("sound", each) for each in _same_source(labels, heard[nearest])]


def _same_source(labels: SoundLabels, name: str) -> set[str]:
    """A bark may have been told as "Dog", and a dog as "Bark"."""
    index = next(index for index, told in labels.told_as.items() if told == name)
    kinds = [each for each in labels.told_as if index in labels.lineage(each)]
    return {labels.labels[each].name for each in (labels.source(index), *kinds)}


async def _look(text: str, is_name: bool, manifest: Manifest, embed: Embed) -> Look:
    noun, model = read_noun(text), manifest.image_text
    wordings = [*map(prompt, noun.names)] if is_name and noun.name else [text]
    rivals = [each for each in map(prompt, VOCABULARY) if each not in wordings]
    vectors = await embed("image_text", [*wordings, *rivals], Priority.LIVE)
    own, others = np.split(vectors, [len(wordings)])
    return Look(model.source, own, others, model.scale, model.bias, is_name)
