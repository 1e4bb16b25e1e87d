"""What the answers say of the clips around them: which inherit a name, and which to ask about."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from .classifier import NONE, SHARPNESS
from .selection import Answers

# Distances are squared, between points of unit length:
NEAR = 0.25  # No clip inherits a name from farther, and a new clip that is farther is asked about.
CLEARLY = 0.7  # A clip inherits "none" at this share of its distance from any named one.
ENOUGH = 8  # Answers that a sound needs for its accuracy to be known.
EDGES, LIKELIEST = 3, 5  # Questions about one sound at a time.
POSSIBLE = 0.2  # How likely a clip must be to be a sound, to be worth a question.
MAX_COMPARED = 3000


def squared_distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.maximum(2 - 2 * first @ second.T, 0)


class Cluster(NamedTuple):
    """The clips whose nearest answer has one name."""

    answers: list[int]
    members: np.ndarray  # For each clip, whether it is one.
    distances: np.ndarray  # From each clip to the nearest of these answers.
    spread: float  # The usual distance from one of them to the next.


class Neighbours:
    """Takes a point for each clip."""

    def __init__(self, points: np.ndarray, answers: Answers) -> None:
        self._points, self._answers = points, answers
        self._known = np.array([clip for clip, label in answers.items() if label], int)
        self._labels = np.array([answers[clip] for clip in self._known.tolist()], str)
        self._distances = squared_distances(points, points[self._known])
        self._nearest = self._distances.min(1, initial=np.inf)
        names = dict.fromkeys(self._labels.tolist())
        self.clusters = {name: self._cluster(name) for name in names if name != NONE}

    def _cluster(self, name: str) -> Cluster:
        own = self._labels == name
        answers, distances = self._known[own], self._distances[:, own]
        spread = np.median(np.sort(distances[answers])[:, 1]) if len(answers) > 1 else 0
        nearest = distances.min(1)
        return Cluster(answers.tolist(), nearest <= self._nearest, nearest, float(spread))

    def labels(self) -> dict[int, str]:
        """The answers, and what other clips inherit. A name goes no farther than its own answers
        lie from each other, so a clip in doubt teaches nothing."""
        found = np.full(len(self._points), "", object)
        named = np.min([each.distances for each in self.clusters.values()], 0, initial=4)
        found[self._nearest < CLEARLY * named] = NONE
        for name, cluster in self.clusters.items():
            found[cluster.members & (cluster.distances <= min(cluster.spread, NEAR))] = name
        labels = dict(enumerate(found.tolist())) | dict(self._answers)
        return {clip: label for clip, label in labels.items() if label}

    def checks(self, names: Iterable[str]) -> Iterator[tuple[str, list[int]]]:
        """For each sound, the far edge of its cluster, and then the clips that are likeliest to be
        it. Those are more repeats to test it on, or else near misses to learn from."""
        kernel = np.exp(-SHARPNESS / 2 * self._distances)
        ridge = kernel[self._known] + 0.05 * np.eye(len(self._known), dtype=np.float32)
        names = list(names)
        truth = (self._labels[:, None] == np.array(names, str)).astype(np.float32)
        for name, odds in zip(names, (kernel @ np.linalg.solve(ridge, truth)).T, strict=True):
            cluster = self.clusters[name]
            open_ = np.ones(len(odds), bool)
            open_[list(self._answers)] = False
            if len(cluster.answers) >= ENOUGH:
                open_ &= ~cluster.members | (cluster.distances > cluster.spread)
            asked = self._edges(np.where(open_ & cluster.members, cluster.distances, 0))
            open_[asked] = False
            likely = np.flatnonzero(open_ & (odds > POSSIBLE))
            yield name, asked + likely[np.argsort(-odds[likely])][:LIKELIEST].tolist()

    def _edges(self, distances: np.ndarray) -> list[int]:
        """Farthest first, so that each is another side of the cluster."""
        edges: list[int] = []
        while len(edges) < EDGES and distances.any():
            edges.append(edge := int(distances.argmax()))
            distances = np.minimum(distances, squared_distances(self._points, self._points[edge]))
            distances[edge] = 0
        return edges

    def unfamiliar(self, clips: np.ndarray, count: int) -> list[int]:
        """Of these clips, up to `count` that best stand for those that are unlike any answer."""
        rest = np.setdiff1d(np.arange(len(self._points)), np.union1d(clips, self._known))
        usual = min(2 * np.median(self._nearest[rest]), NEAR) if len(rest) else 0
        clips = np.setdiff1d(clips[self._nearest[clips] > usual], list(self._answers))
        clips = np.random.default_rng(0).permutation(clips)[:MAX_COMPARED]
        gaps = self._nearest[clips].clip(max=4)
        between = squared_distances(self._points[clips], self._points[clips])
        chosen: list[int] = []
        while len(chosen) < count and (gaps > usual).any():
            gains = np.maximum(gaps - between, 0).sum(1)
            best = int(np.where(gaps > usual, gains, -1).argmax())
            chosen.append(int(clips[best]))
            gaps = np.minimum(gaps, between[best])
            gaps[best] = 0
        return chosen
