"""Spares a camera whose view is still from decoding the last second before each keyframe.

A frame is coded against those before it, so only the packets that lead up to a keyframe can be left
out. And their sizes cannot vouch for them: at a fixed bit rate, a small newcomer takes its bits
from the noise. So packets are held for a second at most, and dropped only once the keyframe has
shown that nothing has changed.
"""

import math
import threading
from collections.abc import Callable, Iterator

import av
import numpy as np
from av.video.frame import PictureType

from .framing import AS_STORED, Framing
from .picture import Picture

LONGEST_HOLD = 1.0  # In seconds, from one decoded frame to the next.
JITTER = 0.02  # Of timestamps, in seconds.
AWAKE_SECONDS = 4.0  # After a change or a question, nothing is held for this long.
# Catching up decodes again from the last keyframe, which must be soon done.
MAX_GROUP_SECONDS, MAX_GROUP_BYTES = 4.5, 8_000_000
STIR_FACTOR, STIR_BYTES = 1.25, 64  # Over the largest of the same packets, one keyframe earlier.
# A change is as large as the least object that is followed, and fainter than one.
THUMBNAIL, CHANGED_LEVELS, CHANGED_SHARE = 96, 12, 0.001

Decode = Callable[[av.Packet], list[av.VideoFrame]]


class StillView:
    """Stands between one connection's video packets and their decoder."""

    def __init__(self, framing: Framing = AS_STORED, longest_hold: float = LONGEST_HOLD) -> None:
        self._framing, self._longest = framing, longest_hold + JITTER
        self._group: list[av.Packet] = []  # From the last keyframe on, unless none may be held.
        self._bytes = self._held = 0  # Those that are held are the group's last.
        self._earlier_sizes: list[int] = []
        self._now = self._key_due = self._awake_until = -math.inf
        self._latest: av.VideoFrame | None = None
        self._unchanged: av.VideoFrame | None = None
        self._thumbnail: np.ndarray | None = None
        self._caught_up = threading.Event()
        self._caught_up.set()

    def wake(self) -> None:
        """Catches up at the next packet. Any thread may call it."""
        self._awake_until = self._now + AWAKE_SECONDS

    def await_present(self) -> None:
        """Blocks another thread until no frame is held back, or the camera has stalled."""
        self.wake()
        self._caught_up.wait(self._longest)

    def frames(
        self, packet: av.Packet, decode: Decode, reset: Callable[[], None]
    ) -> Iterator[av.VideoFrame]:
        """Those that are due now. `reset` makes the decoder forget all earlier packets."""
        before, self._now = self._now, _seconds(packet)
        if not 0 < self._now - before <= self._longest:  # A splice, or no timestamps.
            yield from self.release(decode)
            self._group, self._awake_until = [], -math.inf
        if packet.is_keyframe:
            yield from self._keyframe(packet, decode, reset)
            return
        if may_hold := self._may_hold(packet):
            self._held += 1
            self._caught_up.clear()
        else:
            yield from self.release(decode)
        if self._group:
            self._group.append(packet)
            self._bytes += packet.size
        if not may_hold:
            yield from self._noted(decode(packet))
            if self._group and not self._is_short():
                self._group = []

    def release(self, decode: Decode) -> Iterator[av.VideoFrame]:
        if held := self._held:
            self._held = 0
            for packet in self._group[-held:]:
                yield from self._noted(decode(packet))
            self._caught_up.set()

    def _keyframe(
        self, packet: av.Packet, decode: Decode, reset: Callable[[], None]
    ) -> Iterator[av.VideoFrame]:
        if self._held:
            reset()
        frames = decode(packet)
        if self._held and (not frames or self._has_changed(frames[-1])):
            reset()
            for each in self._group[: -self._held]:
                decode(each)
            yield from self.release(decode)
            frames = decode(packet)
        period = self._now - _seconds(self._group[0]) if self._group else math.inf
        self._key_due, self._earlier_sizes = self._now + period, [each.size for each in self._group]
        # Not so where frames are reordered, or refreshed a stripe at a time.
        stands_alone = [(each.pts, each.pict_type) for each in frames] == [
            (packet.pts, PictureType.I)
        ]
        self._group, self._bytes, self._held = [packet] * stands_alone, packet.size, 0
        yield from self._noted(frames)
        self._caught_up.set()

    def _may_hold(self, packet: av.Packet) -> bool:
        if not (self._group and self._latest) or self._now < self._awake_until:
            return False
        place = len(self._group) - self._held
        usual = max(self._earlier_sizes[place:], default=0)
        return (
            self._now < self._key_due - JITTER
            and self._key_due - _seconds(self._group[place - 1]) <= self._longest
            and packet.size <= STIR_FACTOR * usual + STIR_BYTES
            and self._is_short()
            and (self._held > 0 or not self._has_changed(self._latest))
        )

    def _is_short(self) -> bool:
        seconds = self._now - _seconds(self._group[0])
        return seconds <= MAX_GROUP_SECONDS and self._bytes <= MAX_GROUP_BYTES

    def _has_changed(self, frame: av.VideoFrame) -> bool:
        """Since the last change, and not the last look, so that a slow one adds up."""
        if frame is self._unchanged:
            return False
        now = Picture(frame, self._framing).rgb(THUMBNAIL).astype(np.int16)
        if self._thumbnail is not None:
            changed = (np.abs(now - self._thumbnail) > CHANGED_LEVELS).any(2)
            if changed.mean() < CHANGED_SHARE:
                self._unchanged = frame
                return False
        self._thumbnail = now
        self.wake()
        return True

    def _noted(self, frames: list[av.VideoFrame]) -> list[av.VideoFrame]:
        self._latest = frames[-1] if frames else None
        return frames


def _seconds(packet: av.Packet) -> float:
    base = packet.time_base
    if packet.pts is None or base is None:
        return math.nan
    return packet.pts * base.numerator / base.denominator
