"""Scores a small captioner on a split, beside a nearest-neighbour baseline."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from earsight_models.data.features.store import Recording, Store
from earsight_models.data.words import split_words
from earsight_models.scores.captions import Scorer, caption_scores
from earsight_models.scores.dense import Events, as_submission, dense_scores
from earsight_server.runtime.graph import Tensors

from .birrnn import Birrnn
from .dense import scanned, true_span_captions
from .examples import Example, batches, examples_of, written
from .network import Captioner
from .streams import fixed_streams


def evaluate(
    network: Captioner[Any], store: Store, split: str
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The scores, and what the model wrote."""
    kinds, scorer = network.settings.features, Scorer()
    recordings = store.split(split, kinds)
    report: dict[str, Any] = {"videos": len(recordings)}
    if isinstance(network, Birrnn):
        recordings = fixed_streams(recordings)
    examples = examples_of(recordings)
    references = [each.event.captions for each in examples]
    if isinstance(network, Birrnn):
        captions, results = true_span_captions(network, recordings), _results(network, recordings)
        truth = {each.name: each.events for each in recordings}
        dense, output = {"dense": dense_scores(results, truth, scorer)}, as_submission(results)
    else:
        captions, dense, output = written(network, examples), {}, {}
        for example, caption in zip(examples, captions, strict=True):
            output.setdefault(example.recording.name, []).append(caption)
    report |= caption_scores(references, captions) | scorer(references, captions) | dense
    if store.has("train"):
        known = examples_of(store.split("train", kinds))
        neighbours = nearest_captions(known, examples, network.read_roles()[0])
        report["nearest_neighbour"] = scorer(references, neighbours)
    return report, output


def _results(network: Birrnn, streams: Sequence[Recording]) -> Events:
    threshold = network.settings.proposer.span_threshold
    found = (each.events(threshold) for each in scanned(network, streams))
    return {name: events for some in found for name, events in some.items()}


def served_inputs(
    network: Captioner[Any], recordings: Sequence[Recording]
) -> list[tuple[Tensors, Sequence[str]]]:
    """What the exported clip graph would be given for each event, with that event's captions."""
    if not isinstance(network, Birrnn):
        return [(each.inputs(network), each.event.captions) for each in examples_of(recordings)]
    found: list[tuple[Tensors, Sequence[str]]] = []
    for some in scanned(network, fixed_streams(recordings)):
        inputs = some.inputs(some.true_spans())
        for row, each in enumerate(examples_of(some.streams)):
            found.append(
                ({n: x[row].cpu().numpy() for n, x in inputs.items()}, each.event.captions)
            )
    return found


def nearest_captions(known: Sequence[Example], asked: Sequence[Example], role: str) -> list[str]:
    """The most typical caption of the known clip whose mean features are nearest, by cosine."""
    keys, queries = (np.stack([each.mean([role]) for each in some]) for some in (known, asked))
    centre = keys.mean(0)
    keys -= centre
    keys /= np.linalg.norm(keys, axis=1, keepdims=True) + 1e-9
    nearest = [at for some in batches(list(queries - centre)) for at in (some @ keys.T).argmax(1)]
    return [typical(known[at].event.captions) for at in nearest]


def typical(captions: Sequence[str]) -> str:
    """The one with the best F-measure of words against the others."""
    said = [Counter(split_words(caption)) for caption in captions]
    agreement = [sum((a & b).total() / (a.total() + b.total()) for b in said) for a in said]
    return captions[int(np.argmax(agreement))]
