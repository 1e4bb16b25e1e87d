"""Captioned spans of recordings, and how a captioner is fed and scored on them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self, TypeVar

import numpy as np
import torch

from earsight_models.data.features.store import Recording
from earsight_models.data.video import Event
from earsight_server.pipeline.video.captioners.audio_features import audio_vector
from earsight_server.runtime.graph import Tensors

from .network import Captioner

BATCH = 64
Item = TypeVar("Item")


@dataclass(frozen=True)
class Example:
    recording: Recording
    event: Event

    @property
    def steps(self) -> range:
        return self.recording.steps(self.event.start, self.event.end)

    def varied(self, rng: np.random.Generator) -> Self:
        """As it is learnt from, this time."""
        return self

    def mean(self, roles: Sequence[str]) -> np.ndarray:
        steps = slice(self.steps.start, self.steps.stop)
        return np.concatenate([self.recording.rows[role][steps].mean(0) for role in roles])

    def inputs(self, network: Captioner[Any], steps: range | None = None) -> Tensors:
        """Its sound is always that of the whole event."""
        recording, event, frames = self.recording, self.event, network.settings.frames
        inputs = dict(recording.inputs(network.read_roles(), steps or self.steps, frames))
        if units := recording.kinds.units("audio"):
            inputs["audio"] = audio_vector(recording.patches, event.start, event.end, units)
        return inputs


def examples_of(recordings: Sequence[Recording]) -> list[Example]:
    return [Example(each, event) for each in recordings for event in each.events]


def batches(items: Sequence[Item], size: int = BATCH) -> Iterator[Sequence[Item]]:
    return (items[at : at + size] for at in range(0, len(items), size))


def written(network: Captioner[Any], examples: Sequence[Example]) -> list[str]:
    return [
        caption
        for batch in batches(examples)
        for caption in network.write(network.stacked([each.inputs(network) for each in batch]))
    ]


def torch_seeded() -> np.random.Generator:
    """Torch's generator is the one that a resumed run restores."""
    return np.random.default_rng(int(torch.randint(2**62, ())))


def glimpse(steps: range, rng: np.random.Generator) -> range:
    """A part of a span, since a live event is captioned when it has barely begun."""
    length = int(rng.integers(len(steps))) + 1
    return steps[rng.integers(len(steps) - length + 1) :][:length]


def sampled_rows(recordings: Sequence[Recording], role: str, most: int = 20_000) -> np.ndarray:
    every = max(sum(map(len, recordings)) // most, 1)
    return np.concatenate([each.rows[role][::every] for each in recordings])
