"""What others may read of a running stream. Each part has one writer, or a lock."""

import math
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from earsight_protos import earsight_pb2 as pb
from earsight_server.media.clock import StreamClock
from earsight_server.media.picture import Picture

MAX_PICTURE_AGE = 5.0


class LatestPicture:
    """Written by the decoding thread."""

    def __init__(self) -> None:
        self._latest: tuple[Picture | None, float] = None, -math.inf  # Replaced in one step.

    def show(self, picture: Picture | None) -> None:
        """None is a picture that came and was not decoded."""
        self._latest = picture, time.monotonic()

    def clear(self) -> None:
        self._latest = None, self.seen_at

    @property
    def seen_at(self) -> float:
        """On the monotonic clock."""
        return self._latest[1]

    def get(self, max_age: float = math.inf) -> Picture | None:
        picture, seen_at = self._latest
        return picture if time.monotonic() - seen_at <= max_age else None


@dataclass
class LatestSound:
    """Written by the audio track's worker."""

    power: float = math.nan  # The mean square of the samples.
    hears_danger: bool = False
    # Written by the decoding thread: the client's own voice is in the sound, and is not speech.
    own_voice: bool = False
    transcribed: bool = False  # Whether a speech track listens.


@dataclass
class ObjectsInView:
    """Written by the object track's worker. `open` is replaced whole, so any thread may read it."""

    open: Sequence[pb.Object] = ()  # Each open event, with the box that its object has at present.
    tracker: Any = None  # The latest Tracker, for the next to go on from after a gap.


class Usage:
    """All that a stream has cost, in seconds of the whole machine. Any thread may add to it."""

    def __init__(self) -> None:
        self.seconds, self._lock = 0.0, threading.Lock()

    def charge(self, seconds: float) -> None:
        with self._lock:
            self.seconds += seconds


@dataclass
class VideoSwitch:
    """Written by the server's admission policy, on the event loop."""

    paused: bool = False


@dataclass(frozen=True)
class StreamState:
    """The parts, together."""

    clock: StreamClock = field(default_factory=StreamClock)
    picture: LatestPicture = field(default_factory=LatestPicture)
    sound: LatestSound = field(default_factory=LatestSound)
    objects: ObjectsInView = field(default_factory=ObjectsInView)
    usage: Usage = field(default_factory=Usage)
    video: VideoSwitch = field(default_factory=VideoSwitch)

    @property
    def has_video(self) -> bool:
        return self.picture.seen_at > -math.inf
