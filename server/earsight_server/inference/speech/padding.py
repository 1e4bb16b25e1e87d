"""Which places of Whisper's 30 s are computed.

Whisper has only ever heard sound that is padded to 30 s. Without the padding it misses the end,
and repeats itself or writes nothing, because much of its attention rests on a few fixed places
there: the sinks. Those are computed. The other places are much alike, so a sample of them is, and
attention weighs each by the number that it stands for.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

PLACES, PLACE_SAMPLES = 1500, 320
SILENT_PLACES = 8  # After the sound, these are all computed.
SAMPLED, SPREAD = 48, 2.0  # The gaps between the sampled places widen by this power.


class Padded(NamedTuple):
    samples: np.ndarray
    places: np.ndarray
    counts: np.ndarray  # Of the places that each stands for.


def padded(samples: np.ndarray, sinks: Sequence[int]) -> Padded:
    dense = min(len(samples) // PLACE_SAMPLES + SILENT_PLACES, PLACES)
    length = dense * PLACE_SAMPLES
    samples = np.pad(samples, (0, length))[:length].astype(np.float32)
    counts = np.zeros(PLACES, int)
    counts[[*range(dense), *sinks]] = 1
    rest = np.flatnonzero(counts == 0)
    edges = np.unique((np.linspace(0, 1, SAMPLED + 1) ** SPREAD * len(rest)).astype(int))
    counts[rest[(edges[:-1] + edges[1:]) // 2]] = np.diff(edges)
    places = np.flatnonzero(counts)
    return Padded(samples, places, counts[places])
