"""Trains the Bi-RRNN: its encoders and decoder together, or its decoder alone."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from statistics import harmonic_mean

import numpy as np
import torch
from torch import Tensor, nn

from earsight_models.data.features.store import Recording
from earsight_models.proposer.network import Proposer
from earsight_models.proposer.targets import (
    POSITIVE_TIOU,
    age_classes,
    balanced_loss,
    clustered_anchors,
    overlaps,
)
from earsight_models.scores.captions import caption_scores
from earsight_models.scores.dense import proposal_scores
from earsight_server.errors import BadSetup
from earsight_server.inference.features import STEP_SECONDS
from earsight_server.pipeline.video.overlapping import anchor_steps

from .birrnn import Birrnn, BirrnnSettings, Reading
from .dense import STREAMS_AT_ONCE, Scanned, scanned, true_span_captions
from .examples import Example, batches, glimpse, sampled_rows, torch_seeded
from .run import Recipe, Run
from .streams import CLIPS_IN_A_STREAM, are_clips, fixed_streams, joined, random_streams

log = logging.getLogger(__name__)
RECIPES = {
    "default": Recipe(epochs=3, learning_rate=6e-3, optimiser="muon"),
    "paper": Recipe(
        epochs=100,
        batch=32,
        learning_rate=1e-3,
        optimiser="adam",
        patience=10,
        glimpses=0,
        consensus=0,
        sentences=0,
    ),
}
PROPOSAL_WEIGHT = 0.5
CAPTION_TIOU = 0.8
MAX_STEPS = 512  # Of a video in one batch.
SAMPLED_STREAMS = 500  # For the anchors, and for their shares of positives.
CAPTIONS_OF_AN_EVENT = 2  # In one batch, if it has as many. The encoders' work serves them all.
TETHER = 0.1  # Holds encoders near the proposer that they start from.
THRESHOLDS = (0.3, 0.4, 0.5, 0.6, 0.7, 0.75, 0.8, 0.85, 0.9, 0.93, 0.95, 0.97, 0.98, 0.99)


def train_birrnn(run: Run, settings: BirrnnSettings, proposer: Proposer | None = None) -> Birrnn:
    """Given a proposer, the encoders start from it, and keep its sense of when an event begins.
    Cuts between clips teach trained encoders nothing, so there only the decoder learns."""
    settings, train, validate = run.data(settings)
    if settings.features.step != STEP_SECONDS:
        raise BadSetup(f"the Bi-RRNN needs features at {1 / STEP_SECONDS:g} steps a second")
    clips, rng = are_clips(train), np.random.default_rng(run.seed)
    sample = list(islice(random_streams(train, clips, MAX_STEPS, rng), SAMPLED_STREAMS))
    seconds = [len(steps) * STEP_SECONDS for stream in sample for steps in stream.spans()]
    if proposer and np.quantile(seconds, 0.9) * POSITIVE_TIOU > max(proposer.settings.anchors):
        log.info("These events are too long for the proposer's anchors, so the encoders are new.")
        proposer = None
    network = _network(run, settings, train, seconds, proposer)
    validation = fixed_streams(validate)
    references = [event.captions for stream in validation for event in stream.events]

    def joint_losses(losses: _Losses, size: int) -> dict[str, Tensor]:
        rng, streams, captions = torch_seeded(), [], 0
        for stream in random_streams(train, clips, MAX_STEPS, rng):
            streams.append(stream)
            captions += sum(min(len(e.captions), CAPTIONS_OF_AN_EVENT) for e in stream.events)
            if captions >= size:
                break
        return losses(streams, rng)

    def score() -> float:
        return caption_scores(references, true_span_captions(network, validation))["cider"]

    if is_joint := not (clips and (proposer or run.start)):
        joint = partial(joint_losses, _Losses(run, network, sample, proposer))
        run.fit("joint", network, train, joint, score, bool(proposer))
    if run.sentences or not is_joint:
        run.fit("words", network, train, _decoder_losses(run, network, train), score)
    own = replace(network.settings.proposer, span_threshold=_best_threshold(network, validation))
    network.settings = replace(network.settings, proposer=own)
    return network


def _network(
    run: Run,
    settings: BirrnnSettings,
    train: Sequence[Recording],
    seconds: Sequence[float],
    proposer: Proposer | None,
) -> Birrnn:
    if proposer:
        network = run.network(Birrnn, replace(settings, proposer=proposer.settings), train)
        network.proposer.load_state_dict(proposer.state_dict())
        return network
    if run.start:
        return run.network(Birrnn, settings, train)
    kinds = settings.features
    own = replace(
        settings.proposer,
        anchors=clustered_anchors(seconds, settings.proposer.anchor_count, run.seed),
        appearance=kinds.glance.name if kinds.glance else "",
        motion=kinds.motion.name if kinds.motion else "",
        motion_units=kinds.units("motion"),
    )
    network = run.network(Birrnn, replace(settings, proposer=own), train)
    network.proposer.fit_components(sampled_rows(train, "motion"), run.seed)
    return network


def _decoder_losses(
    run: Run, network: Birrnn, train: Sequence[Recording]
) -> Callable[[int], dict[str, Tensor]]:
    """The encoders read each event once, beforehand. A sentence borrows any event's states."""
    rng, examples, parts = np.random.default_rng(run.seed), run.examples(train), []
    clips = are_clips(train)
    for some in batches(train, STREAMS_AT_ONCE * (CLIPS_IN_A_STREAM if clips else 1)):
        streams = [joined(own, rng) for own in batches(some, CLIPS_IN_A_STREAM)] if clips else some
        read = Scanned(network.eval(), streams)
        spans = [
            (at, glimpse(steps, rng) if rng.random() < run.recipe.glimpses else steps)
            for at, steps in read.true_spans()
        ]
        parts.append(read.contexts(spans))
    contexts = {name: torch.cat([part[name] for part in parts]) for name in parts[0]}
    filmed = len(examples) - len(run.sentences)

    def losses(size: int) -> dict[str, Tensor]:
        clip, captions, numbers = run.batch(network, examples, size)
        own = torch.tensor(numbers)
        own = torch.where(own < filmed, own, torch.randint_like(own, filmed))
        clip |= {name: states[own] for name, states in contexts.items()}
        return {"words": network.read(clip, captions)[0]}

    return losses


class _Losses:
    """0.5 L_p + L_c, and what the live timeline needs besides."""

    def __init__(
        self, run: Run, network: Birrnn, sample: Sequence[Recording], start: Proposer | None
    ) -> None:
        self._run, self._network = run, network
        self._start = start and start.to(run.device).requires_grad_(False)
        self._lengths = torch.tensor(anchor_steps(network.settings.proposer.anchors))
        wanted = [self._overlaps([each], "ahead")[0][0].amax(2) > POSITIVE_TIOU for each in sample]
        self._positives = torch.cat(wanted).float().mean(0).clamp(min=1e-3).to(run.device)

    def __call__(self, streams: Sequence[Recording], rng: np.random.Generator) -> dict[str, Tensor]:
        readings, device = self._network.scan(streams), self._run.device
        last = torch.tensor([[len(stream) - 1] for stream in streams])
        real = torch.arange(int(last.max()) + 1) <= last
        spans, ages = [], []
        for name, reading in readings.items():
            tiou, first = self._overlaps(streams, name)
            if name == "ahead":
                words = self._words(streams, readings, tiou * real[..., None, None], rng)
            # The targets are in the order in which this direction read the steps.
            stream, step = real.nonzero(as_tuple=True)
            own = (stream, step if name == "ahead" else last[stream, 0] - step)
            wanted = (tiou.amax(3) > POSITIVE_TIOU)[real].float().to(device)
            spans.append(balanced_loss(reading.spans[own], wanted, self._positives))
            age = age_classes(first, real.shape[1])[real].to(device)
            ages.append(nn.functional.cross_entropy(reading.ages[own], age))
        parts = {"words": words, "proposals": PROPOSAL_WEIGHT * torch.stack(spans).sum()}
        if not self._start:
            return parts | {"ages": PROPOSAL_WEIGHT * torch.stack(ages).sum()}
        pairs = zip(self._network.proposer.parameters(), self._start.parameters(), strict=True)
        drift = torch.stack([(now - then).square().sum() for now, then in pairs]).sum()
        return parts | {"tether": TETHER * drift}

    def _overlaps(self, streams: Sequence[Recording], direction: str) -> tuple[Tensor, Tensor]:
        """With each event's first step. Both are in that direction's own order."""
        edges = []
        for stream in streams:
            own = torch.tensor([(s.start, s.stop) for s in stream.spans()])
            edges.append(own if direction == "ahead" else len(stream) - own.flip(1))
        first, after = nn.utils.rnn.pad_sequence(edges, batch_first=True).unbind(2)
        return overlaps(first, after, max(map(len, streams)), self._lengths), first

    def _words(
        self,
        streams: Sequence[Recording],
        readings: dict[str, Reading],
        tiou: Tensor,
        rng: np.random.Generator,
    ) -> Tensor:
        """Each event is captioned from a proposal that fits it well, or if none does, as it is."""
        network, drawn = self._network, []
        for number, stream in enumerate(streams):
            for place, event in enumerate(stream.events):
                fitting = (tiou[number, :, :, place] > CAPTION_TIOU).nonzero().tolist()
                example = Example(stream, event)
                for _ in event.captions[:CAPTIONS_OF_AN_EVENT]:
                    steps = example.steps
                    if fitting:
                        last, anchor = fitting[rng.integers(len(fitting))]
                        steps = range(max(last + 1 - int(self._lengths[anchor]), 0), last + 1)
                    drawn.append((*self._run.drawn(network, example, steps, rng), (number, steps)))
        captions, clips, spans = zip(*sorted(drawn, key=lambda each: -len(each[0])), strict=True)
        return network.read(network.stacked(clips) | network.spanned(readings, spans), captions)[0]


def _best_threshold(network: Birrnn, streams: Sequence[Recording]) -> float:
    """By the F-measure of the proposals' precision and recall."""
    found: dict[float, dict] = {threshold: {} for threshold in THRESHOLDS}
    for each in scanned(network, streams):
        for threshold, results in found.items():
            results.update(each.events(threshold, captioned=False))

    def f_measure(threshold: float) -> float:
        scores = proposal_scores(found[threshold], {each.name: each.events for each in streams})
        return harmonic_mean(scores.values())

    return max(THRESHOLDS, key=f_measure)
