"""Finds loops among tokens, and their times. Plain policy."""

from collections.abc import Sequence

import numpy as np

# People repeat themselves too, but seldom so often and at such length.
LOOP_TURNS, LOOP_TOKENS, KEPT_TURNS = 4, 14, 2


def repeated_tail(tokens: Sequence[int]) -> int:
    """How many of the last tokens only go round a loop, or 0 if there is none."""
    for period in range(1, len(tokens) // LOOP_TURNS + 1):
        length = max(LOOP_TURNS, -(-LOOP_TOKENS // period)) * period
        if length <= len(tokens) and tokens[-length:-period] == tokens[period - length :]:
            return length - KEPT_TURNS * period
    return 0


def aligned(attention: np.ndarray) -> np.ndarray:
    """(tokens, places) -> a place for each token: those in order with the most attention."""
    totals = attention.copy()
    for row in range(1, len(totals)):
        totals[row] += np.maximum.accumulate(totals[row - 1])
    places, end = [], totals.shape[1]
    for total in totals[::-1]:
        end = int(total[:end].argmax()) + 1
        places.append(end - 1)
    return np.array(places[::-1])
