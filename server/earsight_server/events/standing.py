"""What holds now, of all that a stream has told. Plain policy."""

from collections.abc import Iterator

from earsight_protos import earsight_pb2 as pb
from earsight_protos.flat import event_of
from earsight_protos.statuses import MEANINGS

from .kinds import Event, kind_of


def standing_key(event: Event) -> tuple[int | str, bool]:
    """A span's id or a status's topic, and whether it holds until the next event with that."""
    return (event.id, not event.final) if kind_of(event).is_span else MEANINGS[event.code][:2]


class Standing:
    """The spans that are open and the faults that are not mended, each in the order of telling."""

    def __init__(self) -> None:
        self._responses: dict[int | str, pb.WatchResponse] = {}  # By id, or a fault by its topic.

    def __iter__(self) -> Iterator[pb.WatchResponse]:
        return iter(self._responses.values())

    def add(self, response: pb.WatchResponse) -> pb.WatchResponse | None:
        """Returns what it closes or replaces."""
        event = event_of(response)
        if not (kind_of(event).is_span or isinstance(event, pb.Status)):
            return None
        key, stands = standing_key(event)
        ended = self._responses.pop(key, None)
        if stands:
            self._responses[key] = response
        return ended

    @property
    def spans(self) -> list[pb.WatchResponse]:
        return [each for each in self if not each.HasField("status")]

    def fault(self, topic: str) -> str:
        """Its code, if there is one."""
        return self._responses[topic].status.code if topic in self._responses else ""
