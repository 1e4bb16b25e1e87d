"""How a camera looks to Home Assistant: its entities, and their state. Plain policy."""

import json
import math
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from earsight_protos import earsight_pb2 as pb
from earsight_protos.flat import event_of
from earsight_protos.statuses import MEANINGS, Code

from ..pipeline.sieve import is_danger

# By the field of the state that each shows.
SENSORS = {"caption": "mdi:eye", "sound": "mdi:ear-hearing"}
SWITCHED = {"danger": "safety", "connected": "connectivity", "obscured": "problem"}
# The camera's topic that says whether a field is known.
KNOWN_BY = {"caption": "seeing", "obscured": "seeing", "sound": "hearing", "danger": "hearing"}
EVENT_TYPES = ("caption", "sound", "danger")
# A danger that was cut off, and is heard again within so long, is the same one.
SAME_DANGER_SECONDS = 60.0
CUT_OFF_WITHIN = 0.1  # Seconds from its closing to the status that says why.
RELISTENING_SECONDS = 4.0  # How long it takes to be sure that it has stopped.


def entities(topic: str, prefix: str, camera: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each one's discovery topic and configuration."""
    node, state = f"{topic.replace('/', '_')}_{camera}", f"{topic}/{camera}/state"

    def entity(platform: str, key: str, **own: Any) -> tuple[str, dict[str, Any]]:
        if key in KNOWN_BY:
            topics = f"{topic}/status", f"{topic}/{camera}/{KNOWN_BY[key]}"
            own |= {
                "availability": [{"topic": each} for each in topics],
                "availability_mode": "all",
            }
        else:
            own["availability_topic"] = f"{topic}/status"
        return f"{prefix}/{platform}/{node}/{key}/config", {
            "name": key.capitalize(),
            "unique_id": f"{node}_{key}",
            "device": {"identifiers": [node], "name": camera, "manufacturer": "Earsight"},
            "origin": {"name": "Earsight"},
            **own,
        }

    for key, icon in SENSORS.items():
        template = f"{{{{ value_json.{key} }}}}"
        yield entity("sensor", key, state_topic=state, value_template=template, icon=icon)
    for key, kind in SWITCHED.items():
        field = f"value_json.{key}"
        template = f"{{{{ 'None' if {field} is none else 'ON' if {field} else 'OFF' }}}}"
        yield entity(
            "binary_sensor", key, state_topic=state, value_template=template, device_class=kind
        )
    yield entity("event", "began", state_topic=f"{topic}/{camera}/began", event_types=EVENT_TYPES)


def camera_of(config: bytes, topic: str) -> str | None:
    """The camera that a discovery message is for, if a server on this topic has sent it."""
    with suppress(ValueError, LookupError, TypeError, AttributeError):
        entity = json.loads(config)
        own_topic, camera, _ = entity["state_topic"].rsplit("/", 2)
        if entity["origin"]["name"] == "Earsight" and own_topic == topic:
            return camera
    return None


def began(response: pb.WatchResponse) -> dict[str, str]:
    """The payload of the `began` entity."""
    event = event_of(response)
    kind = "danger" if is_danger(event) else type(event).__name__.lower()
    text = event.text if isinstance(event, pb.Caption) else event.label
    return {"event_type": kind, "text": text, "seq": response.seq}


class State:
    """What is going on in front of a camera now."""

    def __init__(self) -> None:
        self._open: dict[int, pb.WatchResponse] = {}
        self._faults: dict[str, str] = {}  # By topic.
        self._ended: dict[str, float] = {}  # When each kind of danger was last closed.
        self._cut_off: dict[str, float] = {}
        self._unsure_until = 0.0

    @property
    def dangers(self) -> list[pb.WatchResponse]:
        return [each for each in self._open.values() if is_danger(each.sound)]

    def add(self, response: pb.WatchResponse, now: float) -> bool:
        """Says whether something new has begun."""
        event = event_of(response)
        if isinstance(event, pb.Ready) or response.status.code == Code.MISSED:
            self._open, self._faults = {}, {}
        elif isinstance(event, pb.Status):
            self._change(event.code, now)
        elif isinstance(event, pb.Caption | pb.Sound) and event.final:
            if (opening := self._open.pop(event.id, None)) and is_danger(opening.sound):
                self._ended[opening.sound.label] = now
        elif isinstance(event, pb.Caption | pb.Sound):
            self._open[event.id] = response
            cut = self._cut_off.pop(response.sound.label, -math.inf)
            return not (now < self._unsure_until and now - cut < SAME_DANGER_SECONDS)
        return False

    def lose(self, now: float) -> None:
        self._change(Code.OFFLINE, now)

    def values(self, now: float) -> dict[str, Any]:
        """`danger` is None while nobody is listening."""
        captions = [each.caption.text for each in self._open.values() if each.HasField("caption")]
        sounds = [each.sound for each in self._open.values() if each.HasField("sound")]
        sounds.sort(key=is_danger)
        known = self._hears and (self.dangers or now >= self._unsure_until)
        return {
            "caption": captions[-1] if captions else "",
            "sound": sounds[-1].label if sounds else "",
            "danger": bool(self.dangers) if known else None,
            "connected": self._faults.get("view") != Code.OFFLINE,
            "obscured": self._faults.get("view") not in (None, Code.OFFLINE),
        }

    @property
    def _hears(self) -> bool:
        return not {Code.OFFLINE, Code.NO_SOUND}.intersection(self._faults.values())

    def _change(self, code: str, now: float) -> None:
        heard, meaning = self._hears, MEANINGS[code]
        self._faults.pop(meaning.topic, None)
        if meaning.is_fault:
            self._faults[meaning.topic] = code
        if heard and not self._hears:
            labels = [label for label, when in self._ended.items() if now - when < CUT_OFF_WITHIN]
            self._cut_off = dict.fromkeys([*labels, *(d.sound.label for d in self.dangers)], now)
        elif self._hears and not heard and self._cut_off:
            self._unsure_until = now + RELISTENING_SECONDS
