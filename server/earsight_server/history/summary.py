"""Sums events up in a few sentences, each of which only counts them. Plain policy."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime, tzinfo

from earsight_protos import earsight_pb2 as pb
from earsight_protos.flat import event_of
from earsight_protos.statuses import Code
from earsight_server.events.kinds import is_danger, words_of
from earsight_server.pipeline.grounding.vocabulary import listed, with_article

from .database import began
from .selection import Row

LISTED = 3  # More times than this are given as a count, with the first and the last.
MOST_LABELS = 4
JOINED = 5000  # Faults that are fewer milliseconds apart are one.
GAPS: dict[str, str] = {
    Code.OFFLINE: "was down",
    Code.NO_PICTURE: "could not see",
    Code.TOO_DARK: "could not see",
    Code.COVERED: "could not see",
    Code.VIDEO_PAUSED: "could not see",
    Code.NO_SOUND: "could not hear",
    Code.NOT_STORING: "may have lost events",
}


@dataclass
class _Tally:
    """How often something happened, and when, in memory that does not grow."""

    count: int = 0
    length: int = 0
    first: list[list[int]] = field(default_factory=list)  # The start and the end of each.
    last: list[int] = field(default_factory=list)
    goes_on: bool = False

    def add(self, start: int, end: int, goes_on: bool, joined: int = -1) -> None:
        self.goes_on = self.goes_on or goes_on
        if joined >= 0 and self.last and start - self.last[1] <= joined:
            self.length += max(end - self.last[1], 0)
            self.last[1] = max(end, self.last[1])
            return
        self.count, self.length, self.last = self.count + 1, self.length + end - start, [start, end]
        if len(self.first) < LISTED:
            self.first.append(self.last)


Tallies = dict[str, dict[str, _Tally]]  # By camera, and then by label.


def _times(count: int) -> str:
    return {1: "once", 2: "twice"}.get(count, f"{count:,} times")


def _length(milliseconds: int) -> str:
    minutes, seconds = divmod(max(round(milliseconds / 1000), 1), 60)
    if minutes >= 60:
        return f"{minutes // 60} h {minutes % 60} min"
    return f"{minutes} min" if minutes else f"{seconds} s"


class Summary:
    """Times are in milliseconds. Give it events in the order in which they began."""

    def __init__(self, since: int, until: int, now: int, zone: tzinfo | None) -> None:
        self._since, self._until, self._now, self._zone = since, min(until, now), now, zone
        self._dangers, self._came, self._stayed, self._heard, self._gaps = (
            defaultdict[str, dict[str, _Tally]](lambda: defaultdict(_Tally)) for _ in range(5)
        )

    def add(self, row: Row) -> None:
        response = row.response
        camera, event, start = response.stream, event_of(response), began(row.id)
        end, label = self._now if row.is_open else row.ended, words_of(event)
        goes_on = row.is_open and self._until == self._now
        if isinstance(event, pb.Status):
            if event.code in GAPS:
                start, end = max(start, self._since), min(end, self._until)
                self._gaps[camera][GAPS[event.code]].add(start, end, goes_on, JOINED)
        elif isinstance(event, pb.Object):
            among = self._came if start >= self._since else self._stayed
            among[camera][label].add(start, end, goes_on)
        elif isinstance(event, pb.Sound):
            among = self._dangers if is_danger(event) else self._heard
            among[camera][label].add(start, end, goes_on)

    def lines(self, stored_since: Mapping[str, int]) -> list[str]:
        """`stored_since` is when each camera's history begins."""
        lines = [
            f"Danger at {camera}: {label}, {self._moments(tally)}, "
            + ("and still going on." if tally.goes_on else f"for {self._total(tally)}.")
            for camera, tallies in self._dangers.items()
            for label, tally in tallies.items()
        ]
        for camera in dict.fromkeys([*self._came, *self._stayed]):
            came = [self._arrivals(*each) for each in self._came[camera].items()]
            there = [f"{with_article(label)} was already there" for label in self._stayed[camera]]
            lines.append(f"At {camera}, {'; '.join(came + there)}.")
        lines += [
            f"Heard at {camera}: {self._sounds(each)}." for camera, each in self._heard.items()
        ]
        if not lines:
            lines.append(f"No danger, arrival or sound is recorded {self._period()}.")
        lines += [
            f"Camera {camera} {fault} {self._periods(tally)}."
            for camera, tallies in self._gaps.items()
            for fault, tally in tallies.items()
        ]
        late = {camera: time for camera, time in stored_since.items() if time > self._since}
        for time in dict.fromkeys(map(self._clock, late.values())):
            cameras = listed(camera for camera in late if self._clock(late[camera]) == time)
            lines.append(f"Nothing of {cameras} is stored from before {time}.")
        return lines

    def _arrivals(self, label: str, tally: _Tally) -> str:
        still = ", and one is still there" if tally.count > 1 else ", and is still there"
        return f"{with_article(label)} came {self._moments(tally)}{still * tally.goes_on}"

    def _sounds(self, tallies: Mapping[str, _Tally]) -> str:
        labels = sorted(tallies, key=lambda label: -tallies[label].count)
        parts = [f"{label} {self._moments(tallies[label])}" for label in labels[:MOST_LABELS]]
        return "; ".join(
            parts + [f"also {listed(rest)}" for rest in [labels[MOST_LABELS:]] if rest]
        )

    def _moments(self, tally: _Tally) -> str:
        if tally.count > LISTED:
            return f"{_times(tally.count)} {self._between(tally.first[0][0], tally.last[0])}"
        clocks = dict.fromkeys(self._clock(start) for start, _ in tally.first)
        return f"{_times(tally.count)}, " * (len(clocks) < tally.count) + f"at {listed(clocks)}"

    def _periods(self, tally: _Tally) -> str:
        if tally.count > LISTED:
            between = self._between(tally.first[0][0], tally.last[1])
            text = f"{_times(tally.count)} {between}, for {self._total(tally)}"
        else:
            text = listed(f"for {_length(b - a)} from {self._clock(a)}" for a, b in tally.first)
        return text + ", and that goes on" * tally.goes_on

    def _total(self, tally: _Tally) -> str:
        return _length(tally.length) + " in all" * (tally.count > 1)

    def _period(self) -> str:
        if self._until == self._now:
            return f"since {self._clock(self._since)}"
        return self._between(self._since, self._until)

    def _between(self, first: int, last: int) -> str:
        start, end = self._clock(first), self._clock(last)
        return f"at {start}" if start == end else f"between {start} and {end}"

    def _clock(self, time: int) -> str:
        then, now = (datetime.fromtimestamp(each / 1000, self._zone) for each in (time, self._now))
        return f"{then:%H:%M}" + f" on {then.day} {then:%B}" * (then.date() != now.date())
