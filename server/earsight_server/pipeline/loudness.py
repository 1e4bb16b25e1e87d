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
# A tone or a crash that has peaked under FAINT_BELOW for FAINT_FOR hops is heard at LIFTED_TO too.
FAINT_BELOW, FAINT_FOR, LIFTED_TO = 0.1, 4, 0.4
TONE_BINS, LOWEST_TONE = 10, 75  # 40 Hz and 300 Hz.
TONE_SHARE = 0.25  # Of a hop's power, in one such band.
BRIGHT_FROM, BRIGHT_SHARE = 500, 0.5  # A crash has this share above 2 kHz, and stands out.


class Level(Enum):
    SILENT = auto()
    STEADY = auto()  # Nothing in the window stands out from the background.
    FALLEN = auto()  # Something does, but not in its last hop.
    RAISED = auto()


class Loudness:
    def __init__(self) -> None:
        self._peaks: deque[float] = deque(maxlen=FAINT_FOR)
        self._warnings: deque[bool] = deque(maxlen=FAINT_FOR)
        self._powers: deque[float] = deque(maxlen=BACKGROUND)

    @property
    def has_lone_clicks(self) -> bool:
        powers = sorted(islice(self._powers, CLICKS_WITHIN))
        bar = CLICK_ABOVE * powers[len(powers) // 2]
        return 0 < sum(power > bar for power in powers) <= LONE_CLICKS

    @property
    def lift(self) -> float:
        """The gain that a faint tone or crash needs, or 1. Models take a far alarm for a beep."""
        peak = max(self._peaks)
        is_faint = SILENT_BELOW <= peak < FAINT_BELOW
        return LIFTED_TO / peak if is_faint and any(self._warnings) else 1.0

    def add(self, window: np.ndarray) -> Level:
        hop = window[-HOP_SAMPLES:]
        slope = hop[1:] - hop[:-1]  # Leaves out rumble, which can outweigh all that is audible.
        self._peaks.appendleft(peak := float(np.abs(hop).max()))
        self._powers.appendleft(float(slope @ slope))
        bar = STANDS_OUT * min(self._powers)
        raised = self._powers[0] > bar
        self._warnings.append(SILENT_BELOW <= peak < FAINT_BELOW and _may_warn(hop, raised))
        if max(islice(self._peaks, SILENT_FOR)) < SILENT_BELOW:
            return Level.SILENT
        if raised:
            return Level.RAISED
        return Level.FALLEN if max(islice(self._powers, RECENT)) > bar else Level.STEADY


def _may_warn(hop: np.ndarray, raised: bool) -> bool:
    below = np.cumsum(np.abs(np.fft.rfft(hop)[LOWEST_TONE:]) ** 2)
    is_tone = (below[TONE_BINS:] - below[:-TONE_BINS]).max() > TONE_SHARE * below[-1]
    is_bright = below[BRIGHT_FROM - LOWEST_TONE] < (1 - BRIGHT_SHARE) * below[-1]
    return bool(is_tone or (raised and is_bright))
