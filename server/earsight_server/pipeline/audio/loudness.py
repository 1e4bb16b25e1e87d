"""The loudness gate: whether a window is worth scoring, and whether it stands out. Plain policy."""

from collections import deque
from enum import Enum, auto
from itertools import islice

import numpy as np

from earsight_server.config.tuning import TUNING, LoudnessTuning
from earsight_server.media.audio import HOP_SAMPLES


class Level(Enum):
    """How a window compares with the background."""

    SILENT = auto()
    STEADY = auto()  # Nothing in the window stands out from the background.
    FALLEN = auto()  # Something does, but not in its last hop.
    RAISED = auto()


class Loudness:
    """Follows one stream's level."""

    def __init__(self, tuning: LoudnessTuning = TUNING.loudness) -> None:
        self._tuning = tuning
        self._peaks: deque[float] = deque(maxlen=self._tuning.silent_for)
        self._powers: deque[float] = deque(maxlen=self._tuning.background)

    def add(self, window: np.ndarray) -> Level:
        hop = window[-HOP_SAMPLES:]
        slope = hop[1:] - hop[:-1]  # Leaves out rumble, which can outweigh all that is audible.
        self._peaks.appendleft(float(np.abs(hop).max()))
        self._powers.appendleft(float(slope @ slope))
        bar = self._tuning.stands_out * min(self._powers)
        if max(self._peaks) < self._tuning.silent_below:
            return Level.SILENT
        if self._powers[0] > bar:
            return Level.RAISED
        return (
            Level.FALLEN if max(islice(self._powers, self._tuning.recent)) > bar else Level.STEADY
        )
