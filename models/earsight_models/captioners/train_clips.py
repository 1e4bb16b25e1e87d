"""Trains ADL and SCN, which caption a span from its features alone."""

import logging
import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import torch
from torch import Tensor

from earsight_models.scores.captions import caption_scores

from .adl import Adl, AdlSettings, Reconstructor
from .examples import Example, batches, examples_of, written
from .network import Captioner
from .run import Recipe, Run
from .scn import Scn, ScnSettings
from .tags import fit_tags, tag_targets

log = logging.getLogger(__name__)
ADL_RECIPES = {
    "default": Recipe(epochs=3, learning_rate=5e-3, optimiser="muon"),
    "paper": Recipe(
        epochs=500,
        batch=64,
        learning_rate=1.0,
        optimiser="adadelta",
        patience=20,
        glimpses=0,
        consensus=0,
        sentences=0,
    ),
}
SCN_RECIPES = {
    "default": Recipe(epochs=3, learning_rate=5e-3, optimiser="muon"),
    "paper": Recipe(
        epochs=20,
        batch=64,
        learning_rate=2e-4,
        optimiser="adam",
        glimpses=0,
        consensus=0,
        sentences=0,
    ),
}
SITE_RECIPE = Recipe(epochs=30, batch=32)
RECONSTRUCTION = 0.1
SECOND_CYCLE = 1 / 3  # Of the first one's length and rate, where the rate goes through a cycle.
MIN_SILENT = 0.1  # The share of clips that are heard as silent, so that no stream needs audio.


def _cider(network: Captioner[Any], examples: Sequence[Example]) -> float:
    references = [each.event.captions for each in examples]
    return caption_scores(references, written(network, examples))["cider"]


def train_adl(run: Run, settings: AdlSettings, reconstruction: float = RECONSTRUCTION) -> Adl:
    settings, train, validate = run.data(settings)
    network, examples = run.network(Adl, settings, train), run.examples(train)
    score = partial(_cider, network, examples_of(validate))
    reconstructor = Reconstructor(settings).to(run.device)

    def losses(weight: float, size: int) -> dict[str, Tensor]:
        clip, captions, _ = run.batch(network, examples, size)
        nll, hidden = network.read(clip, captions)
        if not weight:
            return {"words": nll}
        # The paper's NLL is of a whole caption, and this one is of a word.
        weight *= size / sum(len(caption) - 1 for caption in captions)
        distance = reconstructor(hidden, clip["appearance"], clip["mask"])
        return {"words": nll, "reconstruction": weight * distance}

    run.fit("words", network, train, partial(losses, 0), score)
    recipe = run.recipe
    if recipe.optimiser in ("adamw", "muon"):
        run = replace(run, steps=run.steps and math.ceil(run.steps * SECOND_CYCLE))
        epochs, rate = recipe.epochs * SECOND_CYCLE, recipe.learning_rate * SECOND_CYCLE
        recipe = replace(recipe, epochs=epochs, learning_rate=rate)
    dual = partial(losses, reconstruction)
    run.fit("dual", network, train, dual, score, reconstructor, reconstruction, recipe=recipe)
    return network


def train_scn(run: Run, settings: ScnSettings) -> Scn:
    if settings.audio != "none":
        everything = run.store.split("train", run.store.kinds)
        if not any(recording.patches for recording in everything):
            log.warning("No training video has any sound, so this SCN will not listen.")
            settings = replace(settings, audio="none")
    settings, train, validate = run.data(settings)
    network, examples = run.network(Scn, settings, train).eval(), run.examples(train)
    images, sounds = [], []
    for batch in batches(examples):
        clip = network.stacked([each.inputs(network) for each in batch])
        images.append(network.image(clip))
        sounds.append(clip.get("audio", images[-1][:, :0]))
    filmed = len(examples) - len(run.sentences)
    audio = torch.cat(sounds)[:filmed]
    network.fit_audio(audio)
    muted = max(MIN_SILENT - float((~audio.any(1)).float().mean()), 0)
    targets = tag_targets([each.event.captions for each in examples], settings.tags)
    tags = fit_tags(network.tagger, torch.cat(images), targets.to(run.device))

    def losses(size: int) -> dict[str, Tensor]:
        clip, captions, numbers = run.batch(network, examples, size)
        if "audio" in clip:
            clip["audio"][torch.rand(size) < muted] = 0
        # A sentence's features are drawn afresh, so the tagger itself has not seen them.
        is_new = torch.tensor(numbers, device=run.device)[:, None] >= filmed
        given = torch.where(is_new, network.tagger(network.image(clip)).sigmoid(), tags[numbers])
        return {"words": network.read(clip | {"tags": given}, captions)[0]}

    run.fit("words", network, train, losses, partial(_cider, network, examples_of(validate)))
    return network
