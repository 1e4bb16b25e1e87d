"""How a camera looks to Home Assistant: its entities, and their state. Plain policy."""

from collections.abc import Iterator
from typing import Any

from earsight_protos import earsight_pb2 as pb
from earsight_protos.flat import event_of

from ..pipeline.sieve import is_danger
from .history import ALL_IS_WELL

# By the field of the state that each shows.
SENSORS = {"caption": "mdi:eye", "sound": "mdi:ear-hearing"}
SWITCHED = {"danger": "safety", "connected": "connectivity", "obscured": "problem"}
EVENT_TYPES = ("caption", "sound", "danger")


def entities(topic: str, prefix: str, camera: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each one's discovery topic and configuration."""
    node, state = f"{topic.replace('/', '_')}_{camera}", f"{topic}/{camera}/state"

    def entity(platform: str, key: str, **own: Any) -> tuple[str, dict[str, Any]]:
        return f"{prefix}/{platform}/{node}/{key}/config", {
            "name": key.capitalize(),
            "unique_id": f"{node}_{key}",
            "availability_topic": f"{topic}/status",
            "device": {"identifiers": [node], "name": camera, "manufacturer": "Earsight"},
            "origin": {"name": "Earsight"},
            **own,
        }

    for key, icon in SENSORS.items():
        template = f"{{{{ value_json.{key} }}}}"
        yield entity("sensor", key, state_topic=state, value_template=template, icon=icon)
    for key, kind in SWITCHED.items():
        template = f"{{{{ 'ON' if value_json.{key} else 'OFF' }}}}"
        yield entity(
            "binary_sensor", key, state_topic=state, value_template=template, device_class=kind
        )
    yield entity("event", "began", state_topic=f"{topic}/{camera}/began", event_types=EVENT_TYPES)


class State:
    """What is going on in front of a camera now."""

    def __init__(self) -> None:
        self._open: dict[int, pb.Caption | pb.Sound] = {}
        self._fault = ""

    def add(self, response: pb.WatchResponse) -> dict[str, str] | None:
        """Returns the payload of the `began` entity, if something has."""
        event = event_of(response)
        if isinstance(event, pb.Ready) or response.status.code == "missed":
            self._open, self._fault = {}, ""
        elif isinstance(event, pb.Status):
            self._fault = "" if event.code in ALL_IS_WELL else event.code
        elif isinstance(event, pb.Caption | pb.Sound) and event.final:
            self._open.pop(event.id, None)
        elif isinstance(event, pb.Caption | pb.Sound):
            self._open[event.id] = event
            kind = "danger" if is_danger(event) else type(event).__name__.lower()
            text = event.text if isinstance(event, pb.Caption) else event.label
            return {"event_type": kind, "text": text, "seq": response.seq}
        return None

    def values(self) -> dict[str, Any]:
        captions = [each.text for each in self._open.values() if isinstance(each, pb.Caption)]
        sounds = [each for each in self._open.values() if isinstance(each, pb.Sound)]
        sounds.sort(key=is_danger)
        return {
            "caption": captions[-1] if captions else "",
            "sound": sounds[-1].label if sounds else "",
            "danger": any(map(is_danger, sounds)),
            "connected": self._fault != "offline",
            "obscured": self._fault not in ("", "offline"),
        }
