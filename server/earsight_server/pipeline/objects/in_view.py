"""What a stream's object track leaves for others to read."""

from collections.abc import Sequence
from dataclasses import dataclass

from earsight_protos import earsight_pb2 as pb

from .tracker import Tracker


@dataclass
class ObjectsInView:
    """Written by the object track's worker. `open` is replaced whole, so any thread may read it."""

    open: Sequence[pb.Object] = ()  # Each open event, with the box that its object has at present.
    tracker: Tracker | None = None  # The latest, for the next to go on from after a gap.
