"""Scores the live timeline, and two baselines, by event F1."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise, product
from typing import TypeVar

import numpy as np
import torch

from earsight_server.inference.features import Observation
from earsight_server.inference.proposer import ProposerPass, StepScores, read_backward
from earsight_server.pipeline.video.timeline import Closed, Timeline
from earsight_server.runtime.graph import Tensors

from .network import OUTPUTS, Encoder, Proposer, ProposerSettings
from .streams import ComposedStream, Span

Choice = TypeVar("Choice")
Streams = Sequence[ComposedStream]


def tiou(a: Span, b: Span) -> float:
    overlap = max(0.0, min(a[1], b[1]) - max(a[0], b[0]))
    return overlap / (a[1] - a[0] + b[1] - b[0] - overlap)


def event_f1(streams: Streams, propose: Callable[[ComposedStream], list[Span]]) -> float:
    """At tIoU 0.5, over all streams. A proposal matches at most one event, and the reverse."""
    matched = total = 0
    for stream in streams:
        spans = list(propose(stream))
        total += len(spans) + len(stream.events)
        for event in stream.events:
            if match := next((span for span in spans if tiou(span, event) >= 0.5), None):
                spans.remove(match)
                matched += 1
    return 2 * matched / total


def _best(
    streams: Streams,
    propose: Callable[[Choice, ComposedStream], list[Span]],
    choices: Iterable[Choice],
) -> Choice:
    return max(choices, key=lambda choice: event_f1(streams, partial(propose, choice)))


class Replay:
    """Runs the server's timeline on cached features. The network's scores do not depend on the
    thresholds, so each is computed once."""

    def __init__(self, network: Proposer) -> None:
        self._network = network
        self._shape = network.ahead.core.state_shape
        self._forward: dict[int, StepScores] = {}
        self._backward: dict[int, list[StepScores]] = {}

    def spans(self, settings: ProposerSettings, stream: ComposedStream) -> list[Span]:
        seen = stream.observations
        if id(seen[0]) not in self._forward:
            reader = ProposerPass(partial(_step, self._network.ahead), self._shape)
            self._forward |= {id(each): reader(each) for each in seen}
        timeline = Timeline(settings.described(), lambda each: self._forward[id(each)], self._back)
        changes = [change for each in seen for change in timeline.add(each)]
        changes += timeline.finish(stream.events[-1][1])
        return [(c.start, c.end) for c in changes if isinstance(c, Closed) and not c.retracted]

    def _back(self, window: Sequence[Observation]) -> list[StepScores]:
        if (key := id(window[-1])) not in self._backward:
            step = partial(_step, self._network.back)
            self._backward[key] = read_backward(step, self._shape, window)
        return self._backward[key]


@torch.inference_mode()
def _step(encoder: Encoder, inputs: Tensors) -> Tensors:
    outputs = encoder(**{name: torch.from_numpy(value)[None] for name, value in inputs.items()})
    return {name: value[0].numpy() for name, value in zip(OUTPUTS, outputs, strict=True)}


def tuned(network: Proposer, validation: Streams) -> ProposerSettings:
    """The thresholds with the best F1. Of equals, the ones that speak soonest."""
    choices = (
        replace(network.settings, open_threshold=a, keep_threshold=b)
        for a, b in product((0.4, 0.5, 0.6, 0.7), (0.1, 0.2, 0.3, 0.4, 0.5))
    )
    return _best(validation, Replay(network).spans, choices)


def proposer_f1(network: Proposer, streams: Streams) -> float:
    return event_f1(streams, partial(Replay(network).spans, network.settings))


def _chunks(seconds: float, stream: ComposedStream) -> list[Span]:
    end = stream.events[-1][1]
    return list(pairwise([*np.arange(0, end, seconds).tolist(), end]))


def _by_distance(choice: tuple[int, float, float], stream: ComposedStream) -> list[Span]:
    """Cuts where appearance is far from that `lag` steps back, or with no lag, at the last cut."""
    lag, threshold, min_seconds = choice
    seen, cuts = stream.observations, [0]
    for i, now in enumerate(seen):
        then = seen[max(i - lag, 0) if lag else min(cuts[-1] + 2, i)]
        far = 1 - now.appearance @ then.appearance > threshold
        if far and now.time - seen[cuts[-1]].time >= min_seconds:
            cuts.append(i)
    return list(pairwise([*(float(seen[i].time) for i in cuts), stream.events[-1][1]]))


def baseline_f1(validation: Streams, streams: Streams) -> dict[str, float]:
    """Both baselines are tuned on the validation streams, as the proposer is."""
    seconds = _best(validation, _chunks, np.arange(3, 15, 0.5).tolist())
    grid = product((0, 1, 2, 3, 4, 6), np.arange(0.04, 0.5, 0.02).tolist(), (2.0, 3.0, 4.0, 5.0))
    choice = _best(validation, _by_distance, grid)
    return {
        "fixed_chunks": event_f1(streams, partial(_chunks, seconds)),
        "feature_distance": event_f1(streams, partial(_by_distance, choice)),
    }
