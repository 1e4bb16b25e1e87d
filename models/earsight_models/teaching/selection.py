"""Which clips to ask about. Each way is a function of the answers so far, so it can resume."""

from collections.abc import Callable, Iterator, Mapping
from typing import Protocol

import kmedoids
import numpy as np

Answers = Mapping[int, str]  # By clip. A skipped clip's is empty.
Distances = Callable[[np.ndarray, np.ndarray], np.ndarray]  # Between two lists of clips.
CLIPS_PER_CLUSTER = 4
CRTAL_BATCH = 5
BLOCK = 1024  # Rows of distances computed at once.


class Selection(Protocol):
    def questions(self, answers: Answers, budget: int) -> list[int]:
        """The clips to ask about next, best first. There may be more once these are answered."""

    def witnesses(self, answers: Answers, budget: int) -> dict[int, int]:
        """For each clip that has a label, the answered clip that it comes from."""


class AtRandom:
    def __init__(self, count: int, seed: int) -> None:
        self._order: list[int] = np.random.default_rng(seed).permutation(count).tolist()

    def questions(self, answers: Answers, budget: int) -> list[int]:
        return _unanswered(self._order, answers, budget)

    def witnesses(self, answers: Answers, budget: int) -> dict[int, int]:
        return {clip: clip for clip, label in answers.items() if label}


class Crtal(AtRandom):
    """Half the budget at random, and then the clips of which the classifier is least sure."""

    def __init__(self, count: int, seed: int, confidence: Callable[[Answers], np.ndarray]) -> None:
        super().__init__(count, seed)
        self._confidence = confidence

    def questions(self, answers: Answers, budget: int) -> list[int]:
        if len(answers) < (half := (budget + 1) // 2):
            return super().questions(answers, half)
        order = np.argsort(self._confidence(answers), kind="stable").tolist()
        return _unanswered(order, answers, budget)[:CRTAL_BATCH]


def _unanswered(order: list[int], answers: Answers, budget: int) -> list[int]:
    return [clip for clip in order if clip not in answers][: max(budget - len(answers), 0)]


class Medoids:
    """Asks about k-medoids' medoids, largest cluster first, and their clusters inherit the answers.

    As published, k is a quarter of the clips, and those that were no medoid are clustered again
    while budget is left. With `published` off, k is the budget, so that every clip gets a label."""

    def __init__(self, count: int, seed: int, distances: Distances, published: bool) -> None:
        self._count, self._seed = count, seed
        self._distances, self._published = distances, published
        self._clusterings: dict[tuple[int, int], list[np.ndarray]] = {}

    def questions(self, answers: Answers, budget: int) -> list[int]:
        first, *later = self._rounds(budget)
        order = [each[0] for each in first if answers.keys().isdisjoint(each.tolist())]
        order += [each[0] for clusters in [first, *later] for each in clusters]
        return _unanswered(list(dict.fromkeys(map(int, order))), answers, budget)

    def witnesses(self, answers: Answers, budget: int) -> dict[int, int]:
        found: dict[int, int] = {}
        labelled = np.zeros(self._count, bool)
        labelled[[clip for clip, label in answers.items() if label]] = True
        for cluster in (each for clusters in self._rounds(budget) for each in clusters):
            if len(known := cluster[labelled[cluster]]):
                nearest = self._distances(cluster, known).argmin(1) if len(known) > 1 else 0
                givers = np.broadcast_to(known[nearest], len(cluster))
                found.update(zip(cluster.tolist(), givers.tolist(), strict=True))
        found.update((clip, clip) for clip in answers)
        return {clip: giver for clip, giver in found.items() if answers[giver]}

    def _rounds(self, budget: int) -> Iterator[list[np.ndarray]]:
        clips = np.arange(self._count)
        while len(clips) and self._count - len(clips) < budget:
            k = max(len(clips) // CLIPS_PER_CLUSTER, 1) if self._published else budget
            if (key := (len(clips), min(k, len(clips)))) not in self._clusterings:
                self._clusterings[key] = self._clusters(clips, key[1])
            yield self._clusterings[key]
            clips = np.setdiff1d(clips, [cluster[0] for cluster in self._clusterings[key]])

    def _clusters(self, clips: np.ndarray, k: int) -> list[np.ndarray]:
        """Largest first, each with its medoid first."""
        matrix = np.empty((len(clips), len(clips)), np.float32)
        for start in range(0, len(clips), BLOCK):
            matrix[start : start + BLOCK] = self._distances(clips[start : start + BLOCK], clips)
        np.fill_diagonal(matrix, 0)
        medoids = self._farthest_first(matrix, k)
        if k < len(clips):
            # It reads down columns, and the matrix is symmetric.
            medoids = kmedoids.fasterpam(matrix.T, medoids, n_cpu=1).medoids
        owners = np.concatenate([rows[:, medoids].argmin(1) for rows in np.array_split(matrix, 16)])
        owners[medoids] = -1
        clusters = [np.append(clips[m], clips[owners == i]) for i, m in enumerate(medoids)]
        return sorted(clusters, key=len, reverse=True)

    def _farthest_first(self, matrix: np.ndarray, k: int) -> np.ndarray:
        chosen = [int(np.random.default_rng(self._seed).integers(len(matrix)))]
        gaps = np.full(len(matrix), np.inf, np.float32)
        while len(chosen) < k:
            np.minimum(gaps, matrix[chosen[-1]], out=gaps)
            gaps[chosen[-1]] = -np.inf
            chosen.append(int(gaps.argmax()))
        return np.array(chosen)
