"""Turns the timestamps that media carries into seconds from the start of the stream."""

from dataclasses import dataclass

MAX_STEP_BACK = 0.5
MAX_TRACK_SKEW = 10.0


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
        time = track.expected if stamp is None else self._joined(track, stamp)
        track.last = max(track.last, time)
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
