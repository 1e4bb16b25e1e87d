"""Trains the proposer on composed streams."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn

from earsight_models.training.loop import Schedule, fit
from earsight_server.inference.features import STEP_SECONDS
from earsight_server.inference.proposer import HISTORY

from .network import Encoder, Proposer, ProposerSettings
from .streams import ComposedStream
from .targets import POSITIVE_TIOU, age_classes, balanced_loss, clustered_anchors, overlaps

PRESETS = {
    "default": ProposerSettings(),
    "paper": ProposerSettings(anchor_count=128, motion_components=500),
}
SCHEDULE = Schedule(steps=1200, batch=32, learning_rate=4e-3, weight_decay=0.1)
CROP = 48  # steps


def train(
    streams: Sequence[ComposedStream], settings: ProposerSettings, plan: Schedule, seed: int
) -> Proposer:
    torch.manual_seed(seed)
    motion = np.stack([seen.motion for stream in streams for seen in stream.observations])
    seconds = [end - start for stream in streams for start, end in stream.events]
    anchors = clustered_anchors(seconds, settings.anchor_count, seed)
    network = Proposer(replace(settings, anchors=anchors, motion_units=motion.shape[1]))
    encoders = {"forward": network.ahead, "backward": network.back}
    if settings.motion_components:
        network.fit_components(motion, seed)
    crops = _Crops(streams, network.ahead)
    lengths = torch.tensor(anchors) / STEP_SECONDS

    def losses(size: int) -> dict[str, Tensor]:
        parts = {}
        for name, encoder in encoders.items():
            similarity, components, event = crops.batch(size, name == "backward")
            ages, spans = encoder.logits(encoder.states(similarity, components))
            age_targets, span_targets = targets(event, lengths)
            parts[f"{name} ages"] = nn.functional.cross_entropy(ages.transpose(1, 2), age_targets)
            parts[f"{name} spans"] = balanced_loss(spans, span_targets, span_targets.mean((0, 1)))
        return parts

    fit(network, losses, plan)
    return network


class _Crops:
    """Parts of streams, read as the server would read them from a fresh state."""

    def __init__(self, streams: Sequence[ComposedStream], encoder: Encoder) -> None:
        similarity, components, event = [], [], []
        for stream in streams:
            seen = stream.observations
            appearance = torch.tensor(np.stack([each.appearance for each in seen]))
            similarity.append(appearance @ appearance.T)
            components.append(encoder.components(torch.tensor(np.stack([e.motion for e in seen]))))
            starts = [start for start, _ in stream.events]
            event.append(torch.tensor(np.searchsorted(starts, [e.time for e in seen], "right")))
        self._similarity, self._components, self._event = map(
            torch.stack, (similarity, components, event)
        )

    def batch(self, size: int, backward: bool) -> tuple[Tensor, Tensor, Tensor]:
        count, length = self._event.shape
        stream = torch.randint(count, (size, 1, 1))
        steps = torch.randint(length - CROP + 1, (size, 1)) + torch.arange(CROP)
        one_frame_a_second = torch.rand(size, 1) < 0.1
        steps = torch.where(one_frame_a_second, steps - steps % 2, steps)
        if backward:
            steps = steps.flip(1)
        back = steps[:, (torch.arange(CROP)[:, None] - torch.arange(HISTORY)).clamp(min=0)]
        similarity = self._similarity[stream[..., None], back[..., None], back[..., None, :]]
        # Real changes are often subtler than composed ones.
        similarity = 1 - (1 - similarity) * torch.empty(size, 1, 1, 1).uniform_(0.6, 1.1)
        components = self._components[stream, back[..., :2]]
        components = components + 0.3 * torch.randn(size, 1, 1, components.shape[-1])
        return similarity, components, self._event[stream[..., 0], steps]


def targets(event: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
    """From each step's event number (batch, steps): the age class of that event, and for each
    anchor length whether the span that ends at the step matches any event."""
    same = event[:, :, None] == event[:, None, :]
    first, steps = same.int().argmax(2), event.shape[1]
    tiou = overlaps(first, first + same.sum(2), steps, lengths)
    return age_classes(first, steps), (tiou.amax(3) > POSITIVE_TIOU).float()
