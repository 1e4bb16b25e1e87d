"""How a camera looks to Home Assistant. Plain policy."""

import json
import re
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from earsight_server.cameras.occupancy import Place
from earsight_server.pipeline.grounding.nouns import read_noun

# By the field of the state that each shows.
SENSORS = {"caption": "mdi:eye", "sound": "mdi:ear-hearing"}
SWITCHED = {"danger": "safety", "connected": "connectivity", "obscured": "problem"}
# The camera's topic that says whether a field is known.
KNOWN_BY = {"caption": "seeing", "obscured": "seeing", "sound": "hearing", "danger": "hearing"}
EVENT_TYPES = ("caption", "sound", "danger")


def entities(
    topic: str, prefix: str, camera: str, places: Iterable[Place] = ()
) -> Iterator[tuple[str, dict[str, Any]]]:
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
        template = _on_or_off(f"value_json.{key}")
        yield entity(
            "binary_sensor", key, state_topic=state, value_template=template, device_class=kind
        )
    yield entity("event", "began", state_topic=f"{topic}/{camera}/began", event_types=EVENT_TYPES)
    for label, zone in places:
        of_zone = f"zones[{json.dumps(zone)}]" if zone else "counts"
        field = f"value_json.{of_zone}[{json.dumps(label, ensure_ascii=False)}]"
        key, where = "_".join(map(_slug, filter(None, (label, zone)))), f" in {zone}" * bool(zone)
        yield entity(
            "binary_sensor",
            f"{key}_occupancy",
            name=f"{label.capitalize()}{where}",
            state_topic=f"{topic}/{camera}/objects",
            value_template=_on_or_off(field),
            device_class="occupancy",
        )
        yield entity(
            "sensor",
            f"{key}_count",
            name=f"{read_noun(label).many.capitalize()}{where}",
            state_topic=f"{topic}/{camera}/objects",
            value_template=f"{{{{ {field} }}}}",  # Home Assistant reads "None" as unknown.
            state_class="measurement",
            icon="mdi:counter",
        )


def _on_or_off(field: str) -> str:
    return f"{{{{ 'None' if {field} is none else 'ON' if {field} else 'OFF' }}}}"


def _slug(name: str) -> str:
    """Fit for an entity's id, and never that of another name."""
    if re.fullmatch(r"[a-z0-9]+", name):
        return name
    return f"{re.sub(r'[^a-z0-9]+', '-', name.lower())}-{zlib.crc32(name.encode()):08x}"


def camera_of(config: bytes, topic: str) -> str | None:
    """The camera that a discovery message is for, if a server on this topic has sent it."""
    with suppress(ValueError, LookupError, TypeError, AttributeError):
        entity = json.loads(config)
        own_topic, camera, _ = entity["state_topic"].rsplit("/", 2)
        if entity["origin"]["name"] == "Earsight" and own_topic == topic:
            return camera
    return None
