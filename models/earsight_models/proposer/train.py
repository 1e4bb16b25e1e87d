"""Trains the proposer on composed streams."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from torch import Tensor, nn

from earsight_server.pipeline.proposals import AGES, HISTORY
from earsight_server.pipeline.steps import STEP_SECONDS

from ..training import Schedule, fit
from .network import Encoder, Proposer, ProposerSettings
from .streams import ComposedStream

PRESETS = {
    "default": ProposerSettings(),
    "paper": ProposerSettings(anchor_count=128, motion_components=500),
}
SCHEDULE = Schedule(steps=1200, batch=32, learning_rate=4e-3, weight_decay=0.1)
CROP = 48  # steps
POSITIVE_TIOU = 0.5


def train(
    streams: Sequence[ComposedStream], settings: ProposerSettings, plan: Schedule, seed: int
) -> Proposer:
    torch.manual_seed(seed)
    motion = np.stack([seen.motion for stream in streams for seen in stream.observations])
    anchors = _anchors(streams, settings.anchor_count, seed)
    network = Proposer(replace(settings, anchors=anchors, motion_units=motion.shape[1]))
    encoders = {"forward": network.ahead, "backward": network.back}
    if settings.motion_components:
        pca = PCA(settings.motion_components, random_state=seed).fit(motion)
        deviation = np.sqrt(pca.explained_variance_ + 0.01 * pca.explained_variance_[0])
        for encoder in encoders.values():
            encoder.motion_mean.copy_(torch.tensor(pca.mean_))
            encoder.motion_axes.copy_(torch.tensor(pca.components_.T / deviation))
    crops = _Crops(streams, network.ahead)
    lengths = torch.tensor(anchors) / STEP_SECONDS

    def losses(size: int) -> dict[str, Tensor]:
        parts = {}
        for name, encoder in encoders.items():
            similarity, components, event = crops.batch(size, name == "backward")
            ages, spans = encoder.sequence(similarity, components)
            age_targets, span_targets = targets(event, lengths)
            parts[f"{name} ages"] = nn.functional.cross_entropy(ages.transpose(1, 2), age_targets)
            parts[f"{name} spans"] = _balanced_cross_entropy(spans, span_targets)
        return parts

    fit(network, losses, plan)
    return network


def _anchors(streams: Sequence[ComposedStream], count: int, seed: int) -> tuple[float, ...]:
    lengths = np.log([[end - start] for stream in streams for start, end in stream.events])
    centres = KMeans(count, n_init=3, random_state=seed).fit(lengths).cluster_centers_
    return tuple(sorted(np.exp(centres[:, 0]).round(2).tolist()))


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
    steps = torch.arange(event.shape[1])
    same = event[:, :, None] == event[:, None, :]
    first = same.int().argmax(2)
    after = first + same.sum(2)
    ages = torch.where(first > 0, (steps - first).clamp(max=AGES), AGES)

    ends = (steps + 1.0)[:, None, None]  # (steps, anchors, each step's event)
    starts = (ends - lengths[:, None]).clamp(min=0)
    first, after = first[:, None, None], after[:, None, None]
    overlap = (ends.minimum(after) - starts.maximum(first)).clamp(min=0)
    tiou = overlap / (ends - starts + after - first - overlap)
    return ages, (tiou.amax(3) > POSITIVE_TIOU).float()


def _balanced_cross_entropy(logits: Tensor, wanted: Tensor) -> Tensor:
    """An anchor's positives are weighted by its share of negatives, and the reverse."""
    share = wanted.mean((0, 1))
    weights = torch.where(wanted > 0, 1 - share, share)
    return nn.functional.binary_cross_entropy_with_logits(logits, wanted, weights)
