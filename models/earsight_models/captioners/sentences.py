"""Captions that have no picture, learnt through the text tower (as in DeCap, Li et al. 2023).

A text's vector lies far from its picture's. So it is moved to where pictures lie, and noise stands
for all that a picture holds and its caption leaves out.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from earsight_models.data.features.kinds import FeatureKinds
from earsight_models.data.features.store import Recording
from earsight_models.data.video import Event

from .examples import Example

SLOPE = 0.5  # Of COCO's photographs on their captions, along most axes.
MOST_EXPLAINED = 0.8  # Of the pictures' spread along an axis. Texts also vary in mere style.


@dataclass(frozen=True)
class Sentence(Example):
    vector: np.ndarray
    noise: float

    def varied(self, rng: np.random.Generator) -> Self:
        noise = rng.standard_normal((len(self.recording), len(self.vector)), np.float32)
        rows = {"appearance": self.vector + self.noise * noise}
        return replace(self, recording=replace(self.recording, rows=rows))


def as_examples(
    texts: Mapping[str, np.ndarray], pictures: np.ndarray, kinds: FeatureKinds, frames: int
) -> list[Example]:
    """`pictures` are vectors of the kind of picture that such texts describe."""
    vectors = np.stack([*texts.values()])
    vectors -= vectors.mean(0)
    _, axes = np.linalg.eigh(vectors.T @ vectors)
    along, spread = vectors @ axes, (pictures @ axes).std(0)
    slopes = np.minimum(SLOPE, MOST_EXPLAINED * spread / (along.std(0) + 1e-9))
    moved = pictures.mean(0) + (along * slopes) @ axes.T
    noise, examples = float(np.sqrt(pictures.var(0).mean())), list[Example]()
    for number, (text, vector) in enumerate(zip(texts, moved, strict=True)):
        rows = np.broadcast_to(vector, (1 + number % frames, len(vector)))
        event = Event((text,), 0, len(rows) * kinds.step)
        recording = Recording(text, kinds, {"appearance": rows}, (), event.end, [event])
        examples.append(Sentence(recording, event, vector, noise))
    return examples
