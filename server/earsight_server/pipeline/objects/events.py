"""Turns the tracker's objects into events. Plain policy."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from earsight_protos import earsight_pb2 as pb
from earsight_server.config.object_tuning import ObjectTuning
from earsight_server.media.framing import Polygon

from .labels import counts_as
from .naming import Name
from .tracklet import Tracklet
from .zones import zones_of


@dataclass
class _Told:
    id: int
    name: Name
    zones: tuple[str, ...]
    zones_held_at: float  # When it was last in just those.
    visited: set[str]


class ObjectEvents:
    """An open object is told again when its zones change. A subscriber is sent only the first
    telling that passes its filter."""

    def __init__(
        self,
        chosen: Sequence[str],
        zones: Mapping[str, Polygon],
        new_id: Callable[[], int],
        tuning: ObjectTuning,
    ) -> None:
        self._chosen, self._zones, self._new_id, self._tuning = chosen, zones, new_id, tuning
        self._open: dict[Tracklet, _Told] = {}

    @property
    def open(self) -> list[pb.Object]:
        return [self._event(each, told) for each, told in self._open.items()]

    def update(self, time: float, objects: Sequence[Tracklet]) -> Iterator[pb.Object]:
        """Arrivals come before departures, so that a count does not dip in between."""
        for each in objects:
            zones = zones_of(each.box, self._zones)
            if told := self._open.get(each):
                if zones == told.zones:
                    told.zones_held_at = time
                elif time - told.zones_held_at >= self._tuning.zone_seconds:
                    told.zones, told.zones_held_at = zones, time
                    told.visited.update(zones)
                    yield self._event(each, told)
            elif each.name and any(counts_as(each.name.label, c) for c in self._chosen):
                told = self._open[each] = _Told(self._new_id(), each.name, zones, time, set(zones))
                yield self._event(each, told)
        for each in [each for each in self._open if each not in objects]:
            yield self._event(each, self._open.pop(each), final=True)

    def _event(self, tracklet: Tracklet, told: _Told, final: bool = False) -> pb.Object:
        return pb.Object(
            id=told.id,
            start=round(tracklet.first_seen, 3),
            end=round(tracklet.last_seen, 3),
            final=final,
            label=told.name.label,
            score=round(told.name.score, 3),
            box=tracklet.box.message(),
            zones=[each for each in self._zones if each in told.visited] if final else told.zones,
        )
