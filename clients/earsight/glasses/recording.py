"""Finds where a spoken question ends, by its loudness. Plain policy."""

import math
import sys
from array import array

RATE = 16_000
STEP_SECONDS = 0.02
STEP_BYTES = 2 * round(STEP_SECONDS * RATE)
MIN_VOICE_SECONDS = 0.16  # A key's click is shorter.
PAUSE_SECONDS, PATIENCE_SECONDS, MAX_SECONDS = 0.9, 5.0, 12.0
MARGIN_SECONDS = 0.3  # A word's first and last sounds can be soft.
# A voice is this many times as loud as the room, and at least this share of its own loudest.
ABOVE_ROOM, SHARE_OF_PEAK, MIN_LEVEL = 2.5, 0.06, 10


class Recording:
    """The sound of one question, as 16-bit mono samples at RATE."""

    def __init__(self) -> None:
        self._pcm = bytearray()
        self._levels: list[float] = []

    def add(self, pcm: bytes) -> None:
        self._pcm += pcm
        while len(self._pcm) >= (start := len(self._levels) * STEP_BYTES) + STEP_BYTES:
            samples = array("h", self._pcm[start : start + STEP_BYTES])
            if sys.byteorder == "big":
                samples.byteswap()
            mean = sum(samples) / len(samples)  # A cheap microphone's offset is no sound.
            power = sum(each * each for each in samples) / len(samples) - mean**2
            self._levels.append(math.sqrt(max(power, 0)))

    @property
    def is_finished(self) -> bool:
        seconds = len(self._levels) * STEP_SECONDS
        if not (voice := self._voice()):
            return seconds >= PATIENCE_SECONDS
        return seconds >= min(voice[1] + PAUSE_SECONDS, MAX_SECONDS)

    def pcm(self) -> bytes:
        """Without the quiet around it, which is slow to send. If no voice stood out it is whole,
        since the server may yet find words in the noise."""
        if not (voice := self._voice()):
            return bytes(self._pcm)
        start, end = max(voice[0] - MARGIN_SECONDS, 0), voice[1] + MARGIN_SECONDS
        return bytes(self._pcm[2 * round(start * RATE) : 2 * round(end * RATE)])

    def _voice(self) -> tuple[float, float] | None:
        """Its start and end. The room is judged anew each time, as speech may come first."""
        ranked, least = sorted(self._levels), round(MIN_VOICE_SECONDS / STEP_SECONDS)
        if len(ranked) < least:
            return None
        room, peak = ranked[len(ranked) // 20], ranked[-least]
        threshold = max(ABOVE_ROOM * room, SHARE_OF_PEAK * peak, MIN_LEVEL)
        loud = [step for step, level in enumerate(self._levels) if level > threshold]
        if len(loud) < least:
            return None
        return loud[0] * STEP_SECONDS, (loud[-1] + 1) * STEP_SECONDS
