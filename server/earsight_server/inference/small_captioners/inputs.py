"""Chooses the steps that a small captioner reads, in training and in serving alike."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

import numpy as np

SLACK = 1e-6  # Times are sums of floats.
Item = TypeVar("Item")


def steps_of(
    steps: Sequence[Item], start: float, end: float, time_of: Callable[[Item], float]
) -> range:
    """The steps from `start` to just before `end`. If none lies there, the one before."""
    first, after = (bisect_left(steps, time - SLACK, key=time_of) for time in (start, end))
    return range(first, after) or range(max(first - 1, 0), max(first, 1))


def spaced(steps: range, most: int) -> list[int]:
    count = min(len(steps), most)
    return [steps[(2 * i + 1) * len(steps) // (2 * count)] for i in range(count)]


def clip_inputs(
    features: Callable[[str, int], np.ndarray], roles: Iterable[str], steps: range, frames: int
) -> dict[str, np.ndarray]:
    """At most `frames` of the steps, evenly spaced, and then zeros. `mask` is 1 for a real step."""
    count = len(chosen := spaced(steps, frames))
    inputs = {"mask": (np.arange(frames) < count).astype(np.float32)}
    for role in roles:
        rows = [features(role, step) for step in chosen]
        inputs[role] = np.zeros((frames, len(rows[0])), np.float32)
        inputs[role][:count] = rows
    return inputs
