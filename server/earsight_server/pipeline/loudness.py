"""The loudness gate: whether a window is worth scoring, and whether it stands out. Plain policy."""

from collections import deque
from enum import Enum, auto
from itertools import islice

import numpy as np

from .audio import HOP_SAMPLES

SILENT_BELOW = 3e-4  # A peak of -70 dBFS.
# In hops:
SILENT_FOR, RECENT, BACKGROUND = 2, 4, 40
LONE_CLICKS, CLICKS_WITHIN = 3, 16
CLICK_ABOVE = 1.2  # In power, over the median hop.
STANDS_OUT = 2.0  # In power, over the background's quietest hop.


class Level(Enum):
    SILENT = auto()
    STEADY = auto()  # Nothing in the window stands out from the background.
    FALLEN = auto()  # Something does, but not in its last hop.
    RAISED = auto()


class Loudness:
    def __init__(self) -> None:
        self._peaks: deque[float] = deque(maxlen=SILENT_FOR)
        self._powers: deque[float] = deque(maxlen=BACKGROUND)

    @property
    def has_lone_clicks(self) -> bool:
        powers = sorted(islice(self._powers, CLICKS_WITHIN))
        bar = CLICK_ABOVE * powers[len(powers) // 2]
        return 0 < sum(power > bar for power in powers) <= LONE_CLICKS

    def add(self, window: np.ndarray) -> Level:
        hop = window[-HOP_SAMPLES:]
        slope = hop[1:] - hop[:-1]  # Leaves out rumble, which can outweigh all that is audible.
        self._peaks.append(float(np.abs(hop).max()))
        self._powers.appendleft(float(slope @ slope))
        if max(self._peaks) < SILENT_BELOW:
            return Level.SILENT
        bar = STANDS_OUT * min(self._powers)
        if self._powers[0] > bar:
            return Level.RAISED
        return Level.FALLEN if max(islice(self._powers, RECENT)) > bar else Level.STEADY
