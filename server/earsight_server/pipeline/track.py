"""One kind of work on a stream, and what it is given to do it with."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Protocol, TypeVar

from earsight_protos import earsight_pb2 as pb
from earsight_server.config.tuning import TUNING, Tuning
from earsight_server.events.emitter import Emitter
from earsight_server.media.framing import AS_STORED, Framing, Polygon
from earsight_server.runtime.engine import Engine
from earsight_server.runtime.scheduler import Asker, Priority

from .state import StreamState

Item = TypeVar("Item", contravariant=True)


class Track(Protocol[Item]):
    """On a live stream each has a worker of its own, so that a slow model holds no other up. A
    file's tracks all run on its decoding thread, so that it always gives the same events."""

    def add(self, item: Item, /) -> None:
        """Called on the decoding thread. It takes what concerns it, and leaves the rest."""

    def finish(self) -> None:
        """Waits for its work, and closes its open events."""

    def abandon(self) -> None:
        """Stops its worker. It is always called last."""


@dataclass(frozen=True)
class StreamContext:
    """What every track of one stream is given."""

    engine: Engine
    config: pb.StreamConfig
    emitter: Emitter
    state: StreamState
    framing: Framing = AS_STORED
    asker: Asker = field(default_factory=Asker)
    tuning: Tuning = TUNING
    zones: Mapping[str, Polygon] = field(default_factory=dict)  # Only a camera has any.

    @property
    def live(self) -> bool:
        return self.emitter.live

    @property
    def priority(self) -> Priority:
        return Priority.LIVE if self.live else Priority.BACKGROUND
