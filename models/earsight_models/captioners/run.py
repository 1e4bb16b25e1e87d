"""What the training of every small captioner shares: its recipe, its data and its progress."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from earsight_models.checkpoint import fingerprint
from earsight_models.data.features.store import Recording, Store
from earsight_models.training.loop import Optimiser, Schedule, fit
from earsight_models.training.resuming import Progress
from earsight_server.errors import BadSetup
from earsight_server.runtime.graph import Tensors

from .consensus import Captions, consensus
from .examples import Example, examples_of, glimpse
from .network import Captioner, Settings

Model = TypeVar("Model", bound=Captioner[Any])
MIN_STEPS = 400  # However few the captions.
CAPTIONS_FOR_A_COUNT = 5000  # A word must be seen once more for each so many, up to MAX_COUNT.
MAX_COUNT = 12


@dataclass(frozen=True)
class Recipe:
    epochs: float  # Each draws as many captions as there are.
    batch: int = 128  # In captions.
    learning_rate: float = 3e-3
    optimiser: Optimiser = "adamw"
    patience: float = math.inf  # In epochs.
    glimpses: float = 0.25  # The share of captions that are learnt from a part of their span.
    consensus: float = 2.0  # A caption is drawn by its consensus, to this power.


@dataclass(frozen=True)
class Run:
    store: Store
    recipe: Recipe
    progress: Progress
    seed: int = 0
    steps: int | None = None  # For each phase, instead of the recipe's epochs.
    device: str = "cpu"
    start: Captioner[Any] | None = None
    _chances: dict[Captions, np.ndarray] = field(default_factory=dict)

    def data(self, settings: Settings) -> tuple[Settings, list[Recording], list[Recording]]:
        """The settings with their features and vocabulary, and the train and validate splits."""
        kinds = self.store.kinds.only(settings.roles)
        train, validate = (self.store.split(name, kinds) for name in ("train", "validate"))
        if self.recipe.consensus:
            for said, scores in consensus([e.captions for r in train for e in r.events]).items():
                weights = scores**self.recipe.consensus
                self._chances[said] = weights / weights.sum()
        captions = _captions(train)
        count = min(1 + len(captions) // CAPTIONS_FOR_A_COUNT, MAX_COUNT)
        vocabulary = replace(settings.vocabulary, words=settings.vocabulary.special)
        settings = replace(
            settings, features=kinds, vocabulary=vocabulary.extended(captions, count)
        )
        return settings, train, validate

    def network(self, kind: type[Model], settings: Any, train: Sequence[Recording]) -> Model:
        torch.manual_seed(self.seed)
        network = kind(settings)
        network.attached = self.store.networks(settings.features)
        if self.start:
            self.store.kinds.require(self.start.settings.features)
            try:
                network.adopt(self.start)
            except (KeyError, RuntimeError) as error:
                raise BadSetup("the checkpoint to start from has other sizes") from error
        elif network.reduction:
            examples, roles = examples_of(train), network.read_roles()
            means = torch.tensor(np.stack([each.mean(roles) for each in examples]))
            network.reduction.fit(means, [each.event.captions for each in examples])
        return network.to(self.device)

    def fit(
        self,
        name: str,
        network: Captioner[Any],
        train: Sequence[Recording],
        losses: Callable[[int], dict[str, Tensor]],
        score: Callable[[], float],
        *extras: nn.Module | float,
        recipe: Recipe | None = None,
    ) -> None:
        """`extras` are modules that learn beside the network, and numbers that the losses use."""
        recipe = recipe or self.recipe
        epoch = math.ceil(len(_captions(train)) / recipe.batch)
        steps = self.steps or max(round(recipe.epochs * epoch), MIN_STEPS)
        plan = Schedule(
            steps,
            recipe.batch,
            recipe.learning_rate,
            optimiser=recipe.optimiser,
            report_every=min(max(epoch, MIN_STEPS // 10), math.ceil(steps / 4)),
            patience=recipe.patience,
        )
        modules = nn.ModuleList([network, *(x for x in extras if isinstance(x, nn.Module))])
        start = self.start and fingerprint(self.start.output.weight.detach().numpy().tobytes())
        description = (network.settings, self.store.name, recipe, plan, self.seed, start, extras)
        fit(modules, losses, plan, score, self.progress.phase(name, *description))

    def drawn(
        self, network: Captioner[Any], example: Example, steps: range, rng: np.random.Generator
    ) -> tuple[list[int], Tensors]:
        """One of its captions, and the inputs to learn that from."""
        settings, captions = network.settings, example.event.captions
        if rng.random() < self.recipe.glimpses:
            steps = glimpse(steps, rng)
        caption = captions[rng.choice(len(captions), p=self._chances.get(captions))]
        words = settings.vocabulary.encode(caption, settings.search.max_words)
        return words, example.inputs(network, steps)


def _captions(recordings: Sequence[Recording]) -> list[str]:
    return [caption for each in recordings for event in each.events for caption in event.captions]
