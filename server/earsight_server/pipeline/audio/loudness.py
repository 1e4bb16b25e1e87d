"""The loudness gate: whether a window is worth scoring, and whether it stands out. Plain policy."""

from collections import deque
from enum import Enum, auto
from itertools import islice

import numpy as np

from earsight_server.config.tuning import TUNING, LoudnessTuning
from earsight_server.media.audio import HOP_SAMPLES

TONE_BINS, LOWEST_TONE, BRIGHT_FROM = 10, 75, 500  # 40 Hz, 300 Hz and 2 kHz.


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
        self._peaks: deque[float] = deque(maxlen=self._tuning.faint_for)
        self._warnings: deque[bool] = deque(maxlen=self._tuning.faint_for)
        self._powers: deque[float] = deque(maxlen=self._tuning.background)

    @property
    def has_lone_clicks(self) -> bool:
        powers = sorted(islice(self._powers, self._tuning.clicks_within))
        bar = self._tuning.click_above * powers[len(powers) // 2]
        return 0 < sum(power > bar for power in powers) <= self._tuning.lone_clicks

    @property
    def lift(self) -> float:
        """The gain that a faint tone or crash needs, or 1. Models take a far alarm for a beep."""
        peak = max(self._peaks)
        is_faint = self._tuning.silent_below <= peak < self._tuning.faint_below
        return self._tuning.lifted_to / peak if is_faint and any(self._warnings) else 1.0

    def add(self, window: np.ndarray) -> Level:
        hop = window[-HOP_SAMPLES:]
        slope = hop[1:] - hop[:-1]  # Leaves out rumble, which can outweigh all that is audible.
        self._peaks.appendleft(peak := float(np.abs(hop).max()))
        self._powers.appendleft(float(slope @ slope))
        bar = self._tuning.stands_out * min(self._powers)
        raised = self._powers[0] > bar
        self._warnings.append(
            self._tuning.silent_below <= peak < self._tuning.faint_below
            and _may_warn(hop, raised, self._tuning)
        )
        if max(islice(self._peaks, self._tuning.silent_for)) < self._tuning.silent_below:
            return Level.SILENT
        if raised:
            return Level.RAISED
        return (
            Level.FALLEN if max(islice(self._powers, self._tuning.recent)) > bar else Level.STEADY
        )


def _may_warn(hop: np.ndarray, raised: bool, tuning: LoudnessTuning) -> bool:
    below = np.cumsum(np.abs(np.fft.rfft(hop)[LOWEST_TONE:]) ** 2)
    is_tone = (below[TONE_BINS:] - below[:-TONE_BINS]).max() > tuning.tone_share * below[-1]
    is_bright = below[BRIGHT_FROM - LOWEST_TONE] < (1 - tuning.bright_share) * below[-1]
    return bool(is_tone or (raised and is_bright))
