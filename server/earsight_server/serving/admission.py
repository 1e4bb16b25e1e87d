"""Decides which live streams have room for their video. Plain policy: the time is passed in.

Hearing is cheap and may save a life, so no stream is refused: past the capacity, video is paused.
Work is in seconds of the whole machine. A new stream is taken for a busy camera, and its own cost
takes over within a minute, so there is room for many more still views than busy ones.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

from earsight_server.pipeline.state import StreamState

FULL = 0.8  # Past this share of the machine, queues and so delays grow quickly.
MEMORY_SECONDS = 30.0
SOUND_ONLY = 0.05  # Of a busy camera's cost.
NO_VIDEO_AFTER = 2.0
MOST_FOR_ONE = 0.5  # Of the capacity. A client that sends too fast must not shut all others out.
OVERLOADED = 1.25  # Of the capacity. The gap keeps video from being paused and resumed by turns.
IDLE_SECONDS = 3.0  # A stream that has been silent this long, as a dead one is, takes no room,
HELD_SECONDS = 20.0  # or this long if it has a key to come back with.


@dataclass(eq=False)
class LiveStream:
    """What is known of one stream's cost."""

    state: StreamState
    video: bool
    key: str = ""
    pinned: bool = False  # A configured camera, whose video is never paused.
    cost: float = 0.0  # In busy cameras.
    measured: float = 0.0
    active: float = 0.0  # When its media last moved on.
    position: float = 0.0
    work: float = 0.0
    gone: bool = False


class Admission:
    """The live streams, and whose video is paused."""

    def __init__(self, camera_cost: Callable[[], float], capacity: float | None) -> None:
        """`capacity` is in busy cameras. None works it out from their cost, and 0 has no limit."""
        self._camera_cost, self._capacity = camera_cost, capacity
        self._streams: list[LiveStream] = []  # The longest here comes first.

    @property
    def capacity(self) -> float:
        if self._capacity is None:
            return max(1, round(FULL / self._camera_cost()))
        return self._capacity or math.inf

    @property
    def paused(self) -> int:
        return sum(
            each.state.video.paused and each.state.has_video and not each.gone
            for each in self._streams
        )

    def load(self, now: float) -> float:
        """In busy cameras."""
        for stream in self._streams:
            self._measure(stream, now)
        self._streams = [each for each in self._streams if not each.gone or _counts(each, now)]
        return sum(each.cost for each in self._streams if _counts(each, now))

    def has_room(self, now: float, video: bool) -> bool:
        load = self.load(now)
        return not load or load + (1 if video else SOUND_ONLY) / 2 <= self.capacity

    def join(self, stream: LiveStream, now: float) -> None:
        self.load(now)
        stream.measured = stream.active = now
        if old := next(
            (each for each in self._streams if each.key and each.key == stream.key), None
        ):
            self._streams[self._streams.index(old)] = stream
            stream.cost, stream.state.video.paused = old.cost, old.state.video.paused
            if old.video == stream.video:
                return
            self._streams.remove(stream)
        self.rebalance(now)  # Those who wait come first.
        shown = stream.video and (stream.pinned or self.has_room(now, video=True))
        stream.cost, stream.state.video.paused = 1 if shown else SOUND_ONLY, stream.video > shown
        self._streams.append(stream)

    def leave(self, stream: LiveStream, may_return: bool) -> None:
        if stream.key and may_return:
            stream.gone = True
        elif stream in self._streams:
            self._streams.remove(stream)

    def rebalance(self, now: float) -> None:
        """The newest stream's video is the first to go, and the last to come back."""
        load = self.load(now)
        movable = [
            each
            for each in self._streams
            if each.video and not (each.pinned or each.gone) and _counts(each, now)
        ]
        for stream in reversed(movable[1:]):
            if load > OVERLOADED * self.capacity + 1 and not stream.state.video.paused:
                load -= stream.cost - SOUND_ONLY
                stream.cost, stream.state.video.paused = SOUND_ONLY, True
        for stream in movable:
            others = load - stream.cost
            if stream.state.video.paused and (others < SOUND_ONLY or others + 0.5 <= self.capacity):
                stream.cost, stream.state.video.paused, load = 1, False, others + 1

    def _measure(self, stream: LiveStream, now: float) -> None:
        state, seconds = stream.state, now - stream.measured
        if state.clock.position != stream.position:
            stream.position, stream.active = state.clock.position, now
        if seconds >= 1:
            cost = (state.usage.seconds - stream.work) / seconds / self._camera_cost()
            cost = min(max(cost, SOUND_ONLY), max(1, MOST_FOR_ONE * self.capacity))
            if now - stream.active < IDLE_SECONDS:
                stream.cost = cost + (stream.cost - cost) * math.exp(-seconds / MEMORY_SECONDS)
            stream.measured, stream.work = now, state.usage.seconds
        if not state.has_video and state.clock.position > NO_VIDEO_AFTER:
            stream.cost = SOUND_ONLY


def _counts(stream: LiveStream, now: float) -> bool:
    return now - stream.active < (HELD_SECONDS if stream.key else IDLE_SECONDS)
