"""Anchors, and what an encoder should say of them. Events are given by their first step and the
step after their last, as (batch, events)."""

from collections.abc import Sequence

import numpy as np
import torch
from sklearn.cluster import KMeans
from torch import Tensor, nn

from earsight_server.inference.proposer import AGES

POSITIVE_TIOU = 0.5


def clustered_anchors(seconds: Sequence[float], count: int, seed: int) -> tuple[float, ...]:
    lengths = np.log(seconds)[:, None]
    clusters = KMeans(min(count, len(np.unique(lengths))), n_init=3, random_state=seed)
    return tuple(sorted(np.exp(clusters.fit(lengths).cluster_centers_[:, 0]).round(2).tolist()))


def overlaps(first: Tensor, after: Tensor, steps: int, lengths: Tensor) -> Tensor:
    """(batch, steps, anchors, events): the tIoU of the span of each length that ends at a step."""
    ends = (torch.arange(steps) + 1.0)[:, None, None]
    starts = (ends - lengths[:, None]).clamp(min=0)
    first, after = first[:, None, None], after[:, None, None]
    overlap = (ends.minimum(after) - starts.maximum(first)).clamp(min=0)
    return overlap / (ends - starts + after - first - overlap)


def age_classes(first: Tensor, steps: int) -> Tensor:
    """(batch, steps): how long ago an event last began. One that was there at first is old."""
    ages = torch.arange(steps)[:, None] - first[:, None]
    return torch.where((ages >= 0) & (first[:, None] > 0), ages, AGES).amin(2).clamp(max=AGES)


def balanced_loss(logits: Tensor, wanted: Tensor, positives: Tensor) -> Tensor:
    """An anchor's positives are weighted by its share of negatives, and the reverse."""
    weights = torch.where(wanted > 0, 1 - positives, positives)
    return nn.functional.binary_cross_entropy_with_logits(logits, wanted, weights)
