"""The Bi-RRNN proposer: two relational encoders that read a stream in opposite directions."""

from dataclasses import dataclass

import numpy as np
import torch
from sklearn.decomposition import PCA
from torch import Tensor, nn

from earsight_models.checkpoint import Network
from earsight_protos.bundle_pb2 import ProposerModel
from earsight_server.inference.proposer import AGES, HISTORY

from .memory import CELLS, Cell

# Appearance enters only as change: the distance between the means of two ranges of steps back.
COMPARED = (
    *(((0, 1), (lag, lag + 1)) for lag in (1, 2, 3, 4, 6, 8, 12, 16)),
    ((0, 2), (3, 7)),
    ((0, 2), (6, 17)),
    ((0, 3), (4, 9)),
    ((0, 4), (6, 12)),
    ((0, 1), (1, 4)),
    ((4, 7), (8, 13)),
)


@dataclass(frozen=True)
class ProposerSettings:
    anchor_count: int = 12
    motion_components: int = 12  # Kept by PCA. Zero ignores C3D.
    slots: int = 2
    width: int = 48
    cell: Cell = "relational"
    changes: bool = True  # If not, as published, the cell is fed C3D's components and no more.
    # Not tuned: composed streams never change slowly, so their best F1 is with no such rule.
    drift_threshold: float = 0.2
    # Filled in by training:
    appearance: str = ""
    motion: str = ""
    motion_units: int = 0
    anchors: tuple[float, ...] = ()
    open_threshold: float = 0.5
    keep_threshold: float = 0.3
    span_threshold: float = 0.5

    def described(self) -> ProposerModel:
        return ProposerModel(
            appearance=self.appearance,
            motion=self.motion,
            anchors=self.anchors,
            open_threshold=self.open_threshold,
            keep_threshold=self.keep_threshold,
            drift_threshold=self.drift_threshold,
            span_threshold=self.span_threshold,
        )


class Encoder(nn.Module):
    """One direction. "Back" means towards where it started reading."""

    ranges: Tensor
    motion_mean: Tensor
    motion_axes: Tensor

    def __init__(self, settings: ProposerSettings) -> None:
        super().__init__()
        ranges = torch.zeros(2, len(COMPARED), HISTORY)
        for row, pair in enumerate(COMPARED):
            for side, (first, after) in enumerate(pair):
                ranges[side, row, first:after] = 1 / (after - first)
        self.register_buffer("ranges", ranges, persistent=False)
        self.register_buffer("motion_mean", torch.zeros(settings.motion_units))
        axes = torch.zeros(settings.motion_units, max(settings.motion_components, 1))
        self.register_buffer("motion_axes", axes)
        inputs, width = 2 * (len(COMPARED) + 2 + axes.shape[1]), settings.width
        if settings.changes:
            self.embed = nn.Sequential(nn.Linear(inputs, 2 * width), nn.ReLU(), nn.Dropout(0.1))
        fed = 2 * width if settings.changes else axes.shape[1]
        self.core = CELLS[settings.cell](fed, settings.slots, width)
        self.score = nn.Linear(settings.slots * width, AGES + 1 + len(settings.anchors))

    def inputs(self, similarity: Tensor | None, components: Tensor) -> Tensor:
        """Cosines (..., HISTORY, HISTORY) and motion components (..., 2, n) -> (..., 2 width)."""
        now, before = components.unbind(-2)
        if similarity is None:
            return now
        a, b = self.ranges
        across, within_a, within_b = (
            ((p @ similarity) * q).sum(-1) for p, q in ((a, b), (a, a), (b, b))
        )
        novelty = 1 - similarity[..., 0, 4:].amax(-1, keepdim=True)
        unrest = 1 - similarity[..., 4:, 4:].mean((-1, -2))[..., None]
        change = torch.cat([1 - across / (within_a * within_b).sqrt(), novelty, unrest], -1)
        change = change.clamp(min=0)
        parts = [change * 5 - 1, (change + 0.005).log() / 1.5 + 2, now / 2, (now - before) / 2]
        return self.embed(torch.cat(parts, -1))

    def components(self, motion: Tensor) -> Tensor:
        return (motion - self.motion_mean) @ self.motion_axes

    def logits(self, states: Tensor) -> tuple[Tensor, Tensor]:
        """Of the present event's age (the last class is "older"), and of each anchor."""
        logits = self.score(states[..., 1, :, :].flatten(-2))
        return logits[..., : AGES + 1], logits[..., AGES + 1 :]

    def states(self, similarity: Tensor | None, components: Tensor) -> Tensor:
        """Of whole sequences, (batch, steps, ...)."""
        states = [components.new_zeros(len(components), *self.core.state_shape)]
        for x in self.inputs(similarity, components).unbind(1):
            states.append(self.core(x, states[-1]))
        return torch.stack(states[1:], 1)

    def forward(
        self, appearance: Tensor | None, motion: Tensor, state: Tensor
    ) -> tuple[Tensor, ...]:
        """One step, as it is served: appearance (batch, HISTORY, n), motion (batch, 2, units)."""
        similarity = None if appearance is None else appearance @ appearance.transpose(1, 2)
        x = self.inputs(similarity, self.components(motion))
        state = self.core(x, state)
        ages, spans = self.logits(state)
        return ages.softmax(1)[:, :AGES], spans.sigmoid(), state


OUTPUTS = ("ages", "spans", "next_state")


class Proposer(Network[ProposerSettings]):
    kind = "proposer"
    settings_type = ProposerSettings

    def __init__(self, settings: ProposerSettings) -> None:
        super().__init__(settings)
        self.ahead, self.back = Encoder(settings), Encoder(settings)

    def fit_components(self, motion: np.ndarray, seed: int) -> None:
        """A whitened PCA. Features that are no wider than it are only centred and scaled."""
        units, count = self.ahead.motion_axes.shape
        if units <= count:
            axes = np.eye(units, count) / max(float(np.sqrt(motion.var(0).mean())), 1e-3)
        else:
            pca = PCA(min(count, len(motion)), random_state=seed).fit(motion)
            deviation = np.sqrt(pca.explained_variance_ + 0.01 * pca.explained_variance_[0] + 1e-6)
            axes = np.pad(pca.components_.T / deviation, ((0, 0), (0, count - len(deviation))))
        for encoder in (self.ahead, self.back):
            encoder.motion_mean.copy_(torch.tensor(motion.mean(0)))
            encoder.motion_axes.copy_(torch.tensor(axes))
