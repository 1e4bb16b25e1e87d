"""Trains the adapter on cached image tokens. The vision tower and the stock weights stay fixed."""

import itertools
import random
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel

from earsight_models.training.loop import Schedule, fit, has_bf16

from .adapter import QUESTION, Adapter, AdapterSettings, adapted_layers
from .examples import Example
from .references import References, of_still
from .stock import StockVlm

SCHEDULE = Schedule(steps=1500, batch=4, learning_rate=7e-4, weight_decay=0.01)
# For an adapter that has been trained. The stills are few, and would soon be learnt by heart.
FURTHER_SCHEDULE = replace(SCHEDULE, steps=160, learning_rate=3e-4)
ANSWER_TOKENS = 36  # For each frame, which is about four sentences.
# Four frames in five show people. Taught in that proportion, it puts one in an empty landscape.
UNPEOPLED_REPEATS = 3


class Tree(NamedTuple):
    """A prompt and several answers as one sequence, so that the image is read once, and so are
    words with which answers begin alike."""

    tokens: Tensor  # (length)
    visible: Tensor  # (length, length): whether a token follows another in some answer.
    targets: list[tuple[int, int]]  # A place, and a token that follows it.


def tree(prompt: list[int], answers: Iterable[list[int]], room: int) -> Tree:
    """Takes the answers that fit in `room` tokens, in order."""
    length = len(prompt) + room
    tokens = torch.tensor(prompt + [0] * room)
    visible = torch.ones(length, length, dtype=torch.bool).tril()
    places: dict[tuple[int, ...], int] = {(): len(prompt) - 1}
    targets = []
    for answer in answers:
        openings = [tuple(answer[:count]) for count in range(len(answer))]
        new = [opening for opening in openings if opening not in places]
        if len(places) - 1 + len(new) > room:
            continue
        for opening in new:
            place = places[opening] = len(prompt) - 1 + len(places)
            tokens[place], visible[place] = opening[-1], visible[places[opening[:-1]]]
            visible[place, place] = True
        targets += [(places[opening], answer[len(opening)]) for opening in openings]
    return Tree(tokens, visible, targets)


def train(
    examples: Sequence[Example],
    references: References,
    settings: AdapterSettings,
    plan: Schedule,
    seed: int,
    start: Adapter | None = None,
) -> Adapter:
    torch.manual_seed(seed)
    stock = StockVlm()
    shapes = tuple((layer.in_features, layer.out_features) for layer in adapted_layers(stock))
    short = has_bf16()
    for layer in [*adapted_layers(stock), stock.model.lm_head] if short else []:
        layer.bfloat16()
    adapter = Adapter(replace(settings, shapes=shapes, strength=1.0))
    if start:
        adapter.load_state_dict(start.state_dict())
    rng = random.Random(seed)
    prompt, order = stock.prompt(QUESTION), _epochs(examples, rng)

    def answers(example: Example) -> Iterator[list[int]]:
        if example.draft is None:
            rng.shuffle(sentences := of_still(example.captions))  # Not all of them fit.
        else:
            sentences = references.ranked(example.captions, example.draft)
        for sentence in sentences:
            yield stock.tokenizer.encode(f" {sentence}")

    @torch.autocast("cpu", enabled=short)
    def losses(batch: int) -> dict[str, Tensor]:
        chosen = list(itertools.islice(order, batch))
        trees = [tree(prompt, answers(example), ANSWER_TOKENS) for example in chosen]
        images = adapter.image(torch.stack([example.image.float() for example in chosen]))
        visible = torch.stack([each.visible for each in trees])
        hidden = stock.model.model.text_model(
            inputs_embeds=stock.embedded(
                torch.stack([each.tokens for each in trees]), images.float()
            ),
            attention_mask=visible[:, None],
            position_ids=visible.sum(2) - 1,
            use_cache=False,
        ).last_hidden_state
        targets = [(row, *target) for row, each in enumerate(trees) for target in each.targets]
        rows, places, tokens = torch.tensor(targets).T
        logits = stock.model.lm_head(hidden[rows, places])
        return {"words": torch.nn.functional.cross_entropy(logits, tokens)}

    with adapter.applied(stock), sdpa_kernel(SDPBackend.MATH):  # Faster at this length.
        fit(adapter, losses, plan)
    adapter.settings = replace(adapter.settings, strength=settings.strength)
    return adapter


def _epochs(examples: Sequence[Example], rng: random.Random) -> Iterator[Example]:
    repeats = [1 if example.is_peopled else UNPEOPLED_REPEATS for example in examples]
    while True:
        yield from rng.sample(examples, sum(repeats), counts=repeats)
