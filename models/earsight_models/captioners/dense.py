"""Runs a Bi-RRNN over whole streams: its overlapping proposals, and the captions of spans."""

from collections.abc import Iterator, Sequence

import torch

from earsight_models.data.features.store import Recording
from earsight_models.data.video import Event
from earsight_models.scores.dense import MAX_PROPOSALS
from earsight_server.inference.features import STEP_SECONDS
from earsight_server.pipeline.video.overlapping import proposals

from .birrnn import Birrnn, Reading
from .examples import batches
from .network import Batch

STREAMS_AT_ONCE = 8


class Scanned:
    """A few streams, which both encoders have read."""

    @torch.no_grad()
    def __init__(self, network: Birrnn, streams: Sequence[Recording]) -> None:
        self._network, self.streams = network, streams
        self._readings: dict[str, Reading] = network.scan(streams)

    def true_spans(self) -> list[tuple[int, range]]:
        return [(at, steps) for at, stream in enumerate(self.streams) for steps in stream.spans()]

    def proposed_spans(self, threshold: float) -> list[tuple[int, range]]:
        scores = {name: each.spans.sigmoid().cpu().numpy() for name, each in self._readings.items()}
        spans = []
        for number, stream in enumerate(self.streams):
            own = {name: each[number, : len(stream)] for name, each in scores.items()}
            anchors = self._network.settings.proposer.anchors
            found = proposals(own["ahead"], own.get("back"), anchors, threshold)
            spans += [(number, each.steps) for each in found[:MAX_PROPOSALS]]
        return spans

    def inputs(self, spans: Sequence[tuple[int, range]]) -> Batch:
        network = self._network
        roles, frames = network.read_roles(), network.settings.frames
        clips = [self.streams[at].inputs(roles, steps, frames) for at, steps in spans]
        return network.stacked(clips) | self.contexts(spans)

    def contexts(self, spans: Sequence[tuple[int, range]]) -> Batch:
        return self._network.spanned(self._readings, spans)

    def captions(self, spans: Sequence[tuple[int, range]]) -> list[str]:
        return [text for some in batches(spans) for text in self._network.write(self.inputs(some))]

    def events(self, threshold: float, captioned: bool = True) -> dict[str, list[Event]]:
        spans = self.proposed_spans(threshold)
        texts = self.captions(spans) if captioned else [""] * len(spans)
        found: dict[str, list[Event]] = {stream.name: [] for stream in self.streams}
        for (number, steps), text in zip(spans, texts, strict=True):
            stream = self.streams[number]
            end = min(steps.stop * STEP_SECONDS, stream.seconds)
            found[stream.name].append(Event((text,), steps.start * STEP_SECONDS, end))
        return found


def scanned(network: Birrnn, streams: Sequence[Recording]) -> Iterator[Scanned]:
    return (Scanned(network, batch) for batch in batches(streams, STREAMS_AT_ONCE))


def true_span_captions(network: Birrnn, streams: Sequence[Recording]) -> list[str]:
    return [text for each in scanned(network, streams) for text in each.captions(each.true_spans())]
