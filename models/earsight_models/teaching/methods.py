"""Each method of teaching: its features, the clips that it asks about, and how it learns."""

from collections.abc import Container, Iterable
from typing import Literal, NamedTuple

import numpy as np
import torch

from earsight_server.runtime.bundle import Bundle

from .classifier import NONE, Classifier, Scaler
from .features import Embedding, Features, Mfcc, gabor, learnt
from .neighbours import squared_distances
from .selection import Answers, AtRandom, Crtal, Medoids, Selection

MAX_ROWS = 3000  # That a classifier learns from. Its training is quadratic in them.
KL_SHARPNESS = 3.0  # Of the softmax that makes signed statistics a distribution.
TUNE_WEIGHT = 0.9  # In distances. It lets a chime that is heard twice win a cluster.


class Method(NamedTuple):
    features: Literal["fused", "embedding", "mfcc", "gabor", "ksvd"]
    asks: Literal["random", "crtal", "medoids", "published"]


DEFAULT = "fused"
METHODS = {
    "fused": Method("fused", "medoids"),
    "fused-random": Method("fused", "random"),
    "embedding": Method("embedding", "medoids"),
    "embedding-random": Method("embedding", "random"),
    "dbal": Method("gabor", "published"),
    "ldal": Method("ksvd", "published"),
    "mal": Method("mfcc", "published"),
    "crtal": Method("mfcc", "crtal"),
    "random": Method("mfcc", "random"),
}


def describer(
    method: Method, bundle: Bundle, audio: Iterable[np.ndarray], atoms: int = 10
) -> Features:
    """Only LDAL reads the unlabelled `audio`. It codes each frame with `atoms` atoms."""
    kind = method.features
    if kind in ("fused", "embedding"):
        return Features(Embedding(bundle), Mfcc() if kind == "fused" else None)
    if kind == "ksvd":
        return Features(None, learnt(audio, atoms))
    return Features(None, gabor() if kind == "gabor" else Mfcc())


class Pool:
    """Unlabelled clips, as (clips, views, features). A clip's views are windows onto one sound.
    Each clip also has a tune, which may be of no length."""

    def __init__(self, method: Method, views: np.ndarray, embedded: int, tunes: np.ndarray) -> None:
        self._method, self.views, self.tunes = method, views, tunes
        means = views.mean(1)
        self.scaler = Scaler(means, embedded)
        self._scaled = self.scaler(torch.from_numpy(means))
        points = torch.cat([self._scaled, TUNE_WEIGHT * torch.from_numpy(tunes)], 1)
        self.points = torch.nn.functional.normalize(points).numpy()
        if method.features == "gabor":
            self._shares = (KL_SHARPNESS * self._scaled).softmax(1).numpy()

    def selection(self, seed: int) -> Selection:
        count, asks = len(self.views), self._method.asks
        if asks == "random":
            return AtRandom(count, seed)
        if asks == "crtal":
            return Crtal(count, seed, self._confidence)
        return Medoids(count, seed, self._distances, published=asks == "published")

    def classifier(self, labels: Answers, answered: Container[int]) -> Classifier:
        """If there are too many clips, it keeps those answered and an even share of the rest."""
        views = self.views.shape[1]
        clips = [clip for clip in labels if clip in answered]
        rest = np.array([clip for clip in labels if clip not in answered], int)
        room = max(MAX_ROWS // views - len(clips), 0)
        clips += np.random.default_rng(0).permutation(rest)[:room].tolist()
        examples = self.scaler(torch.from_numpy(self.views[clips])).flatten(0, 1)
        return Classifier(examples, [labels[clip] for clip in clips for _ in range(views)])

    def _confidence(self, answers: Answers) -> np.ndarray:
        known = self.classifier({clip: each for clip, each in answers.items() if each}, answers)
        decisions = known(self._scaled).numpy()
        best = decisions.max(1, initial=-np.inf)
        return np.abs(best) if NONE in answers.values() else best  # A firm "no" is then sure too.

    def _distances(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        if self._method.features == "gabor":
            return symmetric_kl(self._shares[first], self._shares[second])
        squares = squared_distances(self.points[first], self.points[second])
        # Squares let a rare sound win a cluster from the variations of a common one.
        return squares if self._method.asks == "medoids" else np.sqrt(squares)


def symmetric_kl(p: np.ndarray, q: np.ndarray) -> np.ndarray:
    """The mean of both directions, from each row of `p` to each row of `q`."""
    log_p, log_q = np.log(p), np.log(q)
    own = (p * log_p).sum(1)[:, None] + (q * log_q).sum(1)
    return np.maximum(own - p @ log_q.T - log_p @ q.T, 0) / 2
