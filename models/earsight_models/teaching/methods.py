"""Each method of teaching: its features, the clips that it asks about, and how it learns."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

import numpy as np
import torch

from earsight_server.runtime.bundle import Bundle

from .classifier import NONE, Classifier, Scaler
from .features import Embedding, Features, Mfcc, gabor, learnt
from .selection import Answers, AtRandom, Crtal, Medoids, Selection

MAX_ROWS = 3000  # That a classifier learns from. Its training is quadratic in them.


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
    """Unlabelled clips, as (clips, views, features). A clip's views are windows onto one sound."""

    def __init__(self, method: Method, views: np.ndarray, embedded: int) -> None:
        self._method, self.views = method, views
        means = views.mean(1)
        self.scaler = Scaler(means, embedded)
        self._points = self.scaler(torch.from_numpy(means)).numpy()
        if method.features == "gabor":
            # Sizes in units of their mean over the pool, or kurtosis would outweigh all else.
            sizes = np.abs(means) / (np.abs(means).mean(0) + 1e-6) + 1e-2
            self._shares = sizes / sizes.sum(1, keepdims=True)

    def selection(self, seed: int) -> Selection:
        count, asks = len(self.views), self._method.asks
        if asks == "random":
            return AtRandom(count, seed)
        if asks == "crtal":
            return Crtal(count, seed, self._confidence)
        return Medoids(count, seed, self._distances, published=asks == "published")

    def scaled(self, clips: list[int]) -> torch.Tensor:
        return self.scaler(torch.from_numpy(self.views[clips]))

    def classifier(self, answers: Answers, witnesses: dict[int, int]) -> Classifier:
        """If there are too many clips, it keeps those answered and an even share of the rest."""
        views = self.views.shape[1]
        answered = [clip for clip, witness in witnesses.items() if clip == witness]
        rest = [clip for clip, witness in witnesses.items() if clip != witness]
        room = max(MAX_ROWS // views - len(answered), 0)
        clips = answered + np.random.default_rng(0).permutation(rest)[:room].astype(int).tolist()
        labels = [answers[witnesses[clip]] for clip in clips for _ in range(views)]
        return Classifier(self.scaled(clips).flatten(0, 1), labels)

    def _confidence(self, answers: Answers) -> np.ndarray:
        known = self.classifier(answers, {clip: clip for clip in answers if answers[clip]})
        decisions = known.decisions(torch.from_numpy(self._points)).numpy()
        best = decisions.max(1, initial=-np.inf)
        return np.abs(best) if NONE in answers.values() else best  # A firm "no" is then sure too.

    def _distances(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        if self._method.features == "gabor":
            return symmetric_kl(self._shares[first], self._shares[second])
        squares = np.maximum(2 - 2 * self._points[first] @ self._points[second].T, 0)
        # Squares let a rare sound win a cluster from the variations of a common one.
        return squares if self._method.asks == "medoids" else np.sqrt(squares)


def symmetric_kl(p: np.ndarray, q: np.ndarray) -> np.ndarray:
    """The mean of both directions, from each row of `p` to each row of `q`."""
    log_p, log_q = np.log(p), np.log(q)
    own = (p * log_p).sum(1)[:, None] + (q * log_q).sum(1)
    return np.maximum(own - p @ log_q.T - log_p @ q.T, 0) / 2
