"""The one beam search, over a batch of clips. Plain policy: the network is a function."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from earsight_protos.bundle_pb2 import Search

Memory = Mapping[str, Any]  # Arrays or tensors, with a row for each clip.
# Given words (batch, beams), and states (batch, beams, ...), and the memory of the same clips:
# log probabilities (batch, beams, vocabulary), which the search may change, and the next states.
NextWords = Callable[[np.ndarray, np.ndarray, Memory], tuple[np.ndarray, np.ndarray]]
CANDIDATES = 3  # For each beam, since some candidates end, and some repeat themselves.

Words = tuple[int, ...]
Choice = tuple[int, int, float]  # A beam, its next word, and their score.


@dataclass
class _Beams:
    """One clip's."""

    search: Search
    alive: list[Words] = field(default_factory=lambda: [()])
    best: Words | None = None
    best_score: float = -math.inf

    def advance(self, candidates: Sequence[Choice]) -> list[Choice]:
        """Takes them best first, and returns those that are followed: none, once it is done."""
        kept: list[Choice] = []
        width, end, run = self.search.beams, self.search.end, self.search.unrepeated
        for beam, word, score in candidates:
            if len(kept) == width or score == -math.inf:
                break
            if word == end:
                if score > self.best_score:
                    self.best, self.best_score = self.alive[beam], score
            elif not _repeats(self.alive[beam], word, run):
                kept.append((beam, word, score))
        if not kept or self.best_score >= kept[0][2]:
            return []
        self.alive = [(*self.alive[beam], word) for beam, word, _ in kept]
        return kept + [(0, end, -math.inf)] * (width - len(kept))


def _repeats(words: Words, word: int, run: int) -> bool:
    if not run or word not in words:
        return False
    last = (*words, word)[-run:]
    return any(words[at : at + run] == last for at in range(len(words) - run + 1))


def beam_search(
    next_words: NextWords, state: np.ndarray, memory: Memory, search: Search
) -> list[Words]:
    """The likeliest caption that ends, from each first state. None is empty. A clip leaves the
    batch when it is done."""
    writing = clips = [_Beams(search) for _ in state]
    words, state = np.full((len(state), 1), search.start, np.int64), state[:, None]
    totals, unsaid = np.zeros(words.shape, np.float32), list(search.unsaid)
    for length in range(search.max_words + 1):
        scores, state = next_words(words, state, memory)
        scores[..., unsaid if length else [*unsaid, search.end]] = -np.inf
        scores += totals[..., None]
        kept = [*map(_Beams.advance, writing, _best(scores, CANDIDATES * search.beams))]
        if not (rows := [row for row, choices in enumerate(kept) if choices]):
            break
        if len(rows) < len(writing):
            writing, memory = (
                [writing[row] for row in rows],
                {n: x[rows] for n, x in memory.items()},
            )
        chosen = np.array([kept[row] for row in rows])
        state = state[np.array(rows)[:, None], chosen[..., 0].astype(np.intp)]
        words = chosen[..., 1].astype(np.int64)
        totals = (chosen[..., 2] + search.word_bonus).astype(np.float32)
    return [clip.best or clip.alive[0][: search.max_words] for clip in clips]


def _best(scores: np.ndarray, count: int) -> list[list[Choice]]:
    """Partitioning the values is several times as quick as partitioning their places."""
    vocabulary, flat, found = scores.shape[2], scores.reshape(len(scores), -1), []
    last = max(flat.shape[1] - count, 0)
    for row, least in zip(flat, np.partition(flat, last)[:, last], strict=True):
        [places] = (row >= least).nonzero()
        ranked = sorted(zip((-row[places]).tolist(), places.tolist(), strict=True))[:count]
        found.append([(at // vocabulary, at % vocabulary, -cost) for cost, at in ranked])
    return found
