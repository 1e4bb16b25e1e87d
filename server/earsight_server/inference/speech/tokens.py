"""Chooses tokens, and finds their loops and their times. Plain policy."""

from collections.abc import Callable, Sequence

import numpy as np

# People repeat themselves too, but seldom so often and at such length.
LOOP_TURNS, LOOP_TOKENS, KEPT_TURNS = 4, 14, 2
# A token within this of the best one's log chance is followed so far, to see which leads on better.
RIVAL_WITHIN, LOOKAHEAD = 1.0, 3

Tokens = tuple[int, ...]
Scores = Callable[[Tokens], np.ndarray]  # The log chance of each token to come after these.


def chosen(scores: Scores, end: int, most: int, look_ahead: bool) -> tuple[Tokens, bool]:
    """The text, and whether it had to be stopped because it looped."""
    tokens: Tokens = ()
    while len(tokens) < most:
        step = scores(tokens)
        best = int(step.argmax())
        close = np.flatnonzero(step > step[best] - RIVAL_WITHIN)
        if look_ahead and len(close) > 1 and end not in close:
            # The best comes last, since it mostly wins, and what was read for it is then of use.
            rivals = close[np.argsort(step[close])[-2:]].tolist()
            best = max(rivals, key=lambda each: _outlook(scores, tokens, each, end))
        if best == end:
            return tokens, False
        if repeats := repeated_tail(tokens := (*tokens, best)):
            return tokens[:-repeats], True
    return tokens, True


def _outlook(scores: Scores, tokens: Tokens, token: int, end: int) -> float:
    """The log chance of this token and the likeliest few after it."""
    total = float(scores(tokens)[token])
    for _ in range(LOOKAHEAD):
        if token != end:
            token = int((step := scores(tokens := (*tokens, token))).argmax())
            total += float(step[token])
    return total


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
