"""Reduces wide features to the few directions that tell most about a clip's words.

With a few thousand videos, a decoder that is given all of a backbone's units learns slowly, and
then learns the videos by heart.
"""

from collections.abc import Sequence

import torch
from sklearn.feature_extraction.text import TfidfVectorizer
from torch import Tensor, nn

from earsight_models.data.words import split_words

RIDGE = 10.0  # For features of unit length.
MAX_WORDS = 2000
LENGTH = 5.0


class Reduction(nn.Module):
    mean: Tensor
    axes: Tensor

    def __init__(self, units: int, components: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(units))
        self.register_buffer("axes", torch.eye(units, components))

    def fit(self, features: Tensor, captions: Sequence[Sequence[str]]) -> None:
        """By reduced-rank ridge regression from each clip's mean features to its TF-IDF."""
        vectoriser = TfidfVectorizer(
            analyzer=split_words, sublinear_tf=True, max_features=MAX_WORDS
        )
        words = vectoriser.fit_transform(map(" ".join, captions))
        x = features - features.mean(0)
        gram = x.T @ x
        ridge = (RIDGE * gram.trace() / len(x) + 1e-6) * torch.eye(len(gram))
        weights = torch.linalg.solve(gram + ridge, torch.tensor(words.T @ x.numpy()).T.float())
        # The predictions, x @ weights, have the strengths and directions of this smaller matrix.
        smaller = torch.linalg.qr(x, mode="r").R @ weights
        _, strengths, directions = torch.linalg.svd(smaller, full_matrices=False)
        kept = min(len(strengths), self.axes.shape[1])
        # Halfway to whitening, since the weak directions are also the noisy ones.
        axes = (
            weights @ directions[:kept].T / (strengths[:kept] + 0.01 * strengths[0] + 1e-6).sqrt()
        )
        axes *= LENGTH / ((x @ axes).var(0, correction=0).sum().sqrt() + 1e-6)
        self.mean.copy_(features.mean(0))
        self.axes.copy_(nn.functional.pad(axes, (0, self.axes.shape[1] - kept)))

    def forward(self, x: Tensor) -> Tensor:
        return (x - self.mean) @ self.axes
