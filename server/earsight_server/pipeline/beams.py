"""The one beam search, over a batch of clips. Plain policy: the network is a function."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from earsight_protos.bundle_pb2 import Search

# Words (batch, beams) and states (batch, beams, ...) -> log probabilities (batch, beams,
# vocabulary), which the search may change, and the next states.
NextWords = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]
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
    done: bool = False

    def advance(self, candidates: Sequence[Choice]) -> list[Choice]:
        """Takes them best first, and returns those that are followed."""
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
        self.done = not kept or self.best_score >= kept[0][2]
        self.alive = [(*self.alive[beam], word) for beam, word, _ in kept] or self.alive
        return kept


def _repeats(words: Words, word: int, run: int) -> bool:
    if not run or word not in words:
        return False
    last = (*words, word)[-run:]
    return any(words[at : at + run] == last for at in range(len(words) - run + 1))


def beam_search(next_words: NextWords, state: np.ndarray, search: Search) -> list[Words]:
    """The likeliest caption that ends, from each first state. None is empty."""
    clips, rows = [_Beams(search) for _ in state], np.arange(len(state))[:, None]
    words, state = np.full((len(state), 1), search.start, np.int64), state[:, None]
    totals, unsaid = np.zeros(words.shape, np.float32), list(search.unsaid)
    for length in range(search.max_words + 1):
        scores, state = next_words(words, state)
        scores[..., unsaid if length else [*unsaid, search.end]] = -np.inf
        scores += totals[..., None]
        chosen = np.full((len(clips), search.beams, 3), (0, search.end, -np.inf))
        for clip, row, candidates in zip(clips, chosen, _best(scores, search.beams), strict=True):
            if not clip.done and (kept := clip.advance(candidates)):
                row[: len(kept)] = kept
        if all(clip.done for clip in clips):
            break
        state = state[rows, chosen[..., 0].astype(np.intp)]
        words = chosen[..., 1].astype(np.int64)
        totals = (chosen[..., 2] + search.word_bonus).astype(np.float32)
    return [clip.best or clip.alive[0][: search.max_words] for clip in clips]


def _best(scores: np.ndarray, beams: int) -> list[list[Choice]]:
    vocabulary, found = scores.shape[2], []
    for row in scores.reshape(len(scores), -1):
        count = min(CANDIDATES * beams, len(row))
        places = row.argpartition(-count)[-count:]
        ranked = sorted(zip((-row[places]).tolist(), places.tolist(), strict=True))
        found.append([(at // vocabulary, at % vocabulary, -cost) for cost, at in ranked])
    return found
