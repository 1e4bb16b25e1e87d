"""Micro-averaged F1 of sound events, as Mesaros, Heittola and Virtanen (2016) define it."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment

from benchmarks.support.soundscapes import Span

Pairs = Sequence[tuple[list[Span], list[Span]]]  # Each recording's true spans, and those found.


def segment_f1(recordings: Pairs) -> float:
    """Over segments of one second."""
    true, found = (
        {
            (number, second, span.label)
            for number, spans in enumerate(side)
            for span in spans
            for second in range(math.floor(span.start), math.ceil(span.end))
        }
        for side in zip(*recordings, strict=True)
    )
    return 2 * len(true & found) / (len(true) + len(found))


def event_f1(recordings: Pairs, collar: float) -> float:
    """Events match one to one. Onsets must lie within the collar, and offsets within the collar or
    half of the true length."""

    def matches(true: Span, found: Span) -> bool:
        ends = abs(true.end - found.end) <= max(collar, (true.end - true.start) / 2)
        return true.label == found.label and abs(true.start - found.start) <= collar and ends

    hits = 0
    for true, found in recordings:
        fits = np.array([matches(a, b) for a in true for b in found]).reshape(len(true), len(found))
        hits += int(fits[linear_sum_assignment(fits, maximize=True)].sum())
    return 2 * hits / sum(len(true) + len(found) for true, found in recordings)
