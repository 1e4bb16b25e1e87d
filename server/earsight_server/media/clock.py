"""Turns the timestamps that media carries into seconds of the stream, and those into UTC."""

import time
from dataclasses import dataclass

MAX_STEP_BACK = 0.5
MAX_TRACK_SKEW = 10.0
MAX_SLEW = 0.001  # Far more than a source's clock strays by, and far less than a real lag grows.


@dataclass
class _Track:
    offset: float
    last: float = 0.0
    expected: float = 0.0


class MediaClock:
    """Times start at 0 and never run backwards within a track.

    A timestamp that steps back, or leaps more than `max_gap`, begins a new run that is joined to
    the end of the last. The other track takes the same shift, so that the two stay aligned.
    """

    def __init__(self, max_gap: float) -> None:
        self._max_gap = max_gap
        self._tracks: dict[str, _Track] = {}
        self._offset: float | None = None

    def place(self, kind: str, stamp: float | None, duration: float) -> float:
        """The stream time of a track's next frame."""
        if self._offset is None and stamp is not None:
            self._offset = -stamp
        track = self._tracks.setdefault(kind, _Track(self._offset or 0.0))
        placed = track.expected if stamp is None else self._joined(track, stamp)
        track.last = max(track.last, placed)
        track.expected = track.last + duration
        return track.last

    def _joined(self, track: _Track, stamp: float) -> float:
        latest = max(other.expected for other in self._tracks.values())
        # A track's first frames may be stamped a little before the other's, which set the origin.
        earliest = track.last - (MAX_STEP_BACK if track.last else MAX_TRACK_SKEW)
        for offset in (track.offset, self._offset or 0.0):
            if earliest <= stamp + offset <= latest + self._max_gap:
                track.offset = offset
                break
        else:
            track.offset = self._offset = track.expected - stamp
        return stamp + track.offset


class StreamClock:
    """How far a stream has been decoded. Only the decoding thread moves it."""

    def __init__(self) -> None:
        self.position = 0.0
        self._origin: float | None = None  # The UTC time of position 0.

    def restart(self) -> None:
        self.position, self._origin = 0.0, None

    def reach(self, position: float) -> None:
        origin, most = time.time() - position, MAX_SLEW * (position - self.position)
        if self._origin is None:
            self._origin = origin
        elif most > 0:
            self._origin += min(max(origin - self._origin, -most), most)
        self.position = max(self.position, position)

    def utc(self, position: float) -> float:
        return time.time() if (origin := self._origin) is None else origin + position
