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
from earsight_models.data.video import STILLS
from earsight_models.training.loop import Optimiser, Schedule, fit
from earsight_models.training.resuming import Progress
from earsight_server.errors import BadSetup
from earsight_server.runtime.graph import Tensors

from .consensus import Captions, consensus
from .examples import Example, examples_of, glimpse, sampled_rows, torch_seeded
from .network import Batch, Captioner, Settings
from .sentences import as_examples

Model = TypeVar("Model", bound=Captioner[Any])
MIN_STEPS = 400  # However few the captions.
CAPTIONS_FOR_A_COUNT = 5000  # A word must be seen once more for each so many, up to MAX_COUNT.
MAX_COUNT = 12
MAX_WORDS = 2400  # With sentences, whose rare words would be learnt too seldom to be said.
MIN_STILLS = 50  # To tell where the pictures of such sentences lie. With fewer, the videos do.


@dataclass(frozen=True)
class Recipe:
    epochs: float  # Each draws as many captions as there are.
    batch: int = 128  # In captions.
    learning_rate: float = 3e-3
    optimiser: Optimiser = "adamw"
    patience: float = math.inf  # In epochs.
    glimpses: float = 0.25  # The share of captions that are learnt from a part of their span.
    consensus: float = 2.0  # A caption is drawn by its consensus, to this power.
    sentences: float = 0.5  # The share of captions that have no picture, if there are any such.


@dataclass(frozen=True)
class Run:
    store: Store
    recipe: Recipe
    progress: Progress
    seed: int = 0
    steps: int | None = None  # For each phase, instead of the recipe's epochs.
    device: str = "cpu"
    start: Captioner[Any] | None = None
    sentences: list[Example] = field(default_factory=list)  # Filled by `data`.
    _chances: dict[Captions, np.ndarray] = field(default_factory=dict)

    def data(self, settings: Settings) -> tuple[Settings, list[Recording], list[Recording]]:
        """The settings with their features and vocabulary, and the train and validate splits."""
        kinds = self.store.kinds.only(settings.roles)
        train, validate = (self.store.split(name, kinds) for name in ("train", "validate"))
        stills = self.store.split(STILLS, kinds) if self.store.has(STILLS) else []
        train += stills
        if (
            self.recipe.sentences
            and not settings.reads_motion
            and (texts := self.store.sentences())
        ):
            pictures = sampled_rows(stills if len(stills) >= MIN_STILLS else train, "appearance")
            self.sentences[:] = as_examples(texts, pictures, kinds, settings.frames)
        if self.recipe.consensus:
            for said, scores in consensus([e.captions for r in train for e in r.events]).items():
                weights = scores**self.recipe.consensus
                self._chances[said] = weights / weights.sum()
        captions = _captions(train)
        count = min(1 + len(captions) // CAPTIONS_FOR_A_COUNT, MAX_COUNT)
        if alone := [each.event.captions[0] for each in self.sentences]:
            captions += alone * math.ceil(len(captions) / len(alone))  # They are drawn as often.
        vocabulary = replace(settings.vocabulary, words=settings.vocabulary.special)
        vocabulary = vocabulary.extended(captions, count, MAX_WORDS if alone else None)
        return replace(settings, features=kinds, vocabulary=vocabulary), train, validate

    def examples(self, train: Sequence[Recording]) -> list[Example]:
        """The sentences come last."""
        rng = np.random.default_rng(self.seed)
        return examples_of(train) + [each.varied(rng) for each in self.sentences]

    def network(self, kind: type[Model], settings: Any, train: Sequence[Recording]) -> Model:
        torch.manual_seed(self.seed)
        network = kind(settings)
        network.attached = self.store.networks(settings.features)
        is_new = True  # Whether the appearance is.
        if self.start:
            own = self.start.settings.features
            is_new = bool(network.reduction) and own.appearance != settings.features.appearance
            self.store.kinds.require(replace(own, appearance=None) if is_new else own)
            try:
                network.adopt(self.start, with_reduction=not is_new)
            except (KeyError, RuntimeError) as error:
                raise BadSetup("the checkpoint to start from has other sizes") from error
        if network.reduction and is_new:
            examples, roles = self.examples(train), network.read_roles()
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
        epoch = math.ceil((len(_captions(train)) + len(self.sentences)) / recipe.batch)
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

    def batch(
        self, network: Captioner[Any], examples: Sequence[Example], size: int
    ) -> tuple[Batch, list[list[int]], list[int]]:
        """From what `examples` gave: clips, their captions and their examples' numbers, with the
        longest caption first."""
        rng, filmed = torch_seeded(), len(examples) - len(self.sentences)
        alone = round(self.recipe.sentences * size) if self.sentences else 0
        picked = rng.integers(filmed, size=size - alone).tolist()
        picked += rng.integers(filmed, len(examples), alone).tolist()
        drawn = [
            (
                *self.drawn(network, examples[number].varied(rng), examples[number].steps, rng),
                number,
            )
            for number in picked
        ]
        captions, clips, numbers = zip(*sorted(drawn, key=lambda each: -len(each[0])), strict=True)
        return network.stacked(clips), list(captions), list(numbers)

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
