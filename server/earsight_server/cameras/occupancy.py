"""How many objects of each label are in a camera's view and in each zone. Plain policy."""

from typing import NamedTuple

from earsight_protos import earsight_pb2 as pb
from earsight_protos.statuses import Code
from earsight_server.config.cameras import CameraSettings
from earsight_server.events.standing import Standing
from earsight_server.pipeline.objects.labels import chosen_labels, counts_as


class Place(NamedTuple):
    """What one count is of."""

    label: str  # One that the camera has chosen.
    zone: str  # Empty for the whole view.


Counts = dict[Place, int]


def places_of(camera: CameraSettings) -> list[Place]:
    labels = () if camera.objects is None else chosen_labels(camera.objects)
    return [Place(label, zone) for zone in ("", *camera.zones) for label in labels]


class Occupancy:
    def __init__(self, camera: CameraSettings) -> None:
        self.places = places_of(camera)
        self._standing, self._is_detecting = Standing(), False

    def add(self, response: pb.WatchResponse) -> list[Place]:
        """Returns where an object has newly come."""
        if response.HasField("ready"):
            # A new run reports its own faults, and does not take back those of the last.
            self._standing, self._is_detecting = Standing(), "detector" in response.ready.models
        before = self._standing.add(response)
        if not response.HasField("object") or response.object.final:
            return []
        known = self._places_of(before.object) if before else []
        return [each for each in self._places_of(response.object) if each not in known]

    @property
    def counts(self) -> Counts | None:
        """None while the camera cannot see, since 0 would say that nobody is there."""
        sees = self._standing.fault("view") in ("", Code.BLURRED)
        if not (self._is_detecting and sees) or self._standing.fault("load"):
            return None
        counts = dict.fromkeys(self.places, 0)
        for response in self._standing.spans:
            for place in self._places_of(response.object) if response.HasField("object") else ():
                counts[place] += 1
        return counts

    def _places_of(self, seen: pb.Object) -> list[Place]:
        zones = ("", *seen.zones)
        return [p for p in self.places if p.zone in zones and counts_as(seen.label, p.label)]
