"""The classifier: one RBF support vector machine for each label, against the rest."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import torch
from sklearn.svm import SVC
from torch import Tensor, nn

NONE = "None of these"
STATISTICS_WEIGHT = 0.65  # Beside an embedding.
SHARPNESS = 3.0  # Of the kernel.
PENALTY = 10.0


class Scaler(nn.Module):
    """Brings features to unit length. Statistics are standardised over the pool. An embedding
    is not, so that what counts as near does not depend on what else was recorded."""

    mean: Tensor
    scale: Tensor

    def __init__(self, pool: np.ndarray, embedded: int) -> None:
        super().__init__()
        self._embedded = embedded
        self.register_buffer("mean", torch.from_numpy(pool[:, embedded:].mean(0)))
        self.register_buffer("scale", torch.from_numpy(1 / (pool[:, embedded:].std(0) + 1e-3)))

    def forward(self, features: Tensor) -> Tensor:
        unit = partial(nn.functional.normalize, dim=-1, eps=1e-6)
        parts = [unit(features[..., : self._embedded].sqrt())] if self._embedded else []
        if len(self.mean):
            standard = (features[..., self._embedded :] - self.mean) * self.scale
            parts.append(STATISTICS_WEIGHT * unit(standard))
        return unit(torch.cat(parts, -1))


def _kernel(first: Tensor, second: Tensor) -> Tensor:
    return torch.exp(SHARPNESS * (first @ second.T - 1))


class Classifier(nn.Module):
    """Takes scaled features. Each machine also learns to refuse whatever is far from every example,
    so the answer can be "none of these" for a sound that it has never heard."""

    examples: Tensor
    weights: Tensor
    biases: Tensor

    def __init__(self, examples: Tensor, labels: Sequence[str]) -> None:
        super().__init__()
        self.labels = sorted(set(labels) - {NONE})
        # The added last row is a point infinitely far away.
        kernel = np.pad(_kernel(examples, examples).double().numpy(), (0, 1))
        importance = np.append(np.ones(len(labels)), len(labels))
        weights, biases = np.zeros((len(kernel), len(self.labels))), []
        for column, label in enumerate(self.labels):
            truth = [each == label for each in labels] + [False]
            machine = SVC(C=PENALTY, kernel="precomputed").fit(kernel, truth, importance)
            weights[machine.support_, column] = machine.dual_coef_[0]
            biases.append(machine.intercept_[0])
        support = weights[:-1].any(1)
        self.register_buffer("examples", examples[torch.from_numpy(support)])
        self.register_buffer("weights", torch.from_numpy(weights[:-1][support]).float())
        self.register_buffer("biases", torch.tensor(biases).float())

    def forward(self, features: Tensor) -> Tensor:
        """(batch, features) -> (batch, labels), over 0 where the label is right."""
        return _kernel(features, self.examples) @ self.weights + self.biases
