"""The contract's replies as the page's JSON, in which events are flat."""

import json
from typing import Any

from earsight_protos import earsight_pb2 as pb
from earsight_protos.flat import flat, flat_fields, flat_json
from earsight_protos.statuses import MEANINGS, topic_of


def page_event(response: pb.WatchResponse) -> str:
    """A status also gets its meaning, so that the page needs no table of codes."""
    fields = flat(response)
    if response.HasField("status"):
        code = response.status.code
        fields |= {
            "topic": topic_of(code),
            "is_fault": code in MEANINGS and MEANINGS[code].is_fault,
        }
    return flat_json(fields)


def page_camera(camera: pb.Camera) -> dict[str, Any]:
    return {
        "name": camera.name,
        "up": camera.up,
        "zones": {name: _corners(camera.zones[name]) for name in sorted(camera.zones)},
        "masks": [*map(_corners, camera.masks)],
        "standing": [*map(_event, camera.standing)],
    }


def page_history(found: pb.HistoryResponse) -> dict[str, Any]:
    return {
        "events": [_event(each.event) | {"has_frame": each.has_frame} for each in found.events],
        "next_page_token": found.next_page_token,
        "summary": [*found.summary],
    }


def page_objects(frame: pb.GetFrameResponse) -> str:
    """In ASCII on one line, and so fit for a header."""
    objects = map(flat_fields, frame.objects)
    return json.dumps([{"label": each["label"], "box": each["box"]} for each in objects])


def _event(response: pb.WatchResponse) -> dict[str, Any]:
    return json.loads(page_event(response))


def _corners(polygon: pb.Polygon) -> list[tuple[float, float]]:
    return [*zip(polygon.corners[::2], polygon.corners[1::2], strict=True)]
