"""A response as one flat object, which is how events reach programs that do not speak gRPC."""

import json
from datetime import UTC, datetime
from typing import Any

from . import earsight_pb2 as pb


def event_of(response: pb.WatchResponse) -> Any:
    return getattr(response, response.WhichOneof("event") or "heartbeat")


def flat(response: pb.WatchResponse) -> dict[str, Any]:
    event = event_of(response)
    values = {"type": type(event).__name__.lower()}
    values |= {field.name: getattr(event, field.name) for field in event.DESCRIPTOR.fields}
    own: dict[str, Any] = {}
    if isinstance(event, pb.Ready):
        own = {"models": dict(sorted(event.models.items())), "sounds": list(event.sounds)}
    elif isinstance(event, pb.Scores):
        own = {"scores": dict(sorted(event.scores.items(), key=lambda s: (-s[1], s[0])))}
    elif isinstance(event, pb.Sound):
        own = {"priority": "danger" if event.priority == pb.PRIORITY_DANGER else "normal"}
    time = response.time.ToDatetime(UTC) if response.HasField("time") else None
    return values | own | {"stream": response.stream, "seq": response.seq, "time": time}


def flat_json(values: dict[str, Any]) -> str:
    """Leaves out `time` and `retracted` where they say nothing."""
    kept = {k: v for k, v in values.items() if v or k not in ("time", "retracted")}
    return json.dumps(kept, default=_iso)


def _iso(time: datetime) -> str:
    return time.isoformat(timespec="milliseconds").replace("+00:00", "Z")
