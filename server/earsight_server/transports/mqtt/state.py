"""A camera's state, as its MQTT topics give it. Plain policy."""

import math
from collections.abc import Iterable
from typing import Any

from earsight_protos import earsight_pb2 as pb
from earsight_protos.flat import event_of
from earsight_protos.statuses import Code, status
from earsight_server.cameras.occupancy import Counts, Place
from earsight_server.events.kinds import is_danger, kind_of, words_of
from earsight_server.events.standing import Standing

from .discovery import EVENT_TYPES

# A danger that was cut off, and is heard again within so long, is the same one.
SAME_DANGER_SECONDS = 60.0
CUT_OFF_WITHIN = 0.1  # Seconds from its closing to the status that says why.
RELISTENING_SECONDS = 4.0  # How long it takes to be sure that it has stopped.


def began(response: pb.WatchResponse) -> dict[str, str]:
    """The payload of the `began` entity."""
    event = event_of(response)
    kind = "danger" if is_danger(event) else kind_of(event).name
    return {"event_type": kind, "text": words_of(event), "seq": response.seq}


def counted(places: Iterable[Place], counts: Counts | None) -> dict[str, Any]:
    """The payload of the `objects` topic. A count is None while it is not known."""
    zones: dict[str, dict[str, int | None]] = {}
    for place in places:
        zones.setdefault(place.zone, {})[place.label] = counts[place] if counts else None
    return {"counts": zones.pop(""), "zones": zones}


class CameraState:
    """What is going on in front of a camera now."""

    def __init__(self) -> None:
        self._standing = Standing()
        self._ended: dict[str, float] = {}  # When each kind of danger was last closed.
        self._cut_off: dict[str, float] = {}
        self._unsure_until = 0.0

    @property
    def dangers(self) -> list[pb.WatchResponse]:
        return [each for each in self._standing if is_danger(each.sound)]

    def add(self, response: pb.WatchResponse, now: float) -> bool:
        """Says whether something new has begun."""
        event, heard = event_of(response), self._hears
        if response.HasField("ready") or response.status.code == Code.MISSED:
            self._standing = Standing()
        if (ended := self._standing.add(response)) and is_danger(ended.sound):
            self._ended[ended.sound.label] = now
        if heard != self._hears:
            self._hearing_changed(now)
        if kind_of(event).name not in EVENT_TYPES or event.final:
            return False
        cut = self._cut_off.pop(response.sound.label, -math.inf)
        return not (now < self._unsure_until and now - cut < SAME_DANGER_SECONDS)

    def lose(self, now: float) -> None:
        self.add(pb.WatchResponse(status=status(Code.OFFLINE, 0)), now)

    def values(self, now: float) -> dict[str, Any]:
        """`danger` is None while nobody is listening."""
        captions = [each.caption.text for each in self._standing if each.HasField("caption")]
        sounds = [each.sound for each in self._standing if each.HasField("sound")]
        sounds.sort(key=is_danger)
        known = self._hears and (self.dangers or now >= self._unsure_until)
        return {
            "caption": captions[-1] if captions else "",
            "sound": sounds[-1].label if sounds else "",
            "danger": bool(self.dangers) if known else None,
            "connected": self._standing.fault("view") != Code.OFFLINE,
            "obscured": self._standing.fault("view") not in ("", Code.OFFLINE),
        }

    @property
    def _hears(self) -> bool:
        return self._standing.fault("view") != Code.OFFLINE and not self._standing.fault("sound")

    def _hearing_changed(self, now: float) -> None:
        if not self._hears:
            labels = [label for label, when in self._ended.items() if now - when < CUT_OFF_WITHIN]
            self._cut_off = dict.fromkeys([*labels, *(d.sound.label for d in self.dangers)], now)
        elif self._cut_off:
            self._unsure_until = now + RELISTENING_SECONDS
