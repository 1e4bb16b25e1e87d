"""A response as one flat object, which is how events reach programs that do not speak gRPC."""

import json
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

from . import earsight_pb2 as pb

RARE = ("time", "retracted", "captioner", "wants_still", "looking_for")


def event_of(response: pb.WatchResponse) -> Any:
    return getattr(response, response.WhichOneof("event") or "heartbeat")


def flat(response: pb.WatchResponse) -> dict[str, Any]:
    """It goes by the contract's own description, so a new kind of event needs nothing here."""
    values = {"type": response.WhichOneof("event") or "heartbeat"} | flat_fields(event_of(response))
    time = response.time.ToDatetime(UTC) if response.HasField("time") else None
    return values | {"stream": response.stream, "seq": response.seq, "time": time}


def flat_fields(message: Any) -> dict[str, Any]:
    return {
        each.name: _plain(each, getattr(message, each.name)) for each in message.DESCRIPTOR.fields
    }


def _plain(described: Any, value: Any) -> Any:
    if isinstance(value, Mapping):  # The highest scores come first.
        return dict(sorted(value.items(), key=lambda s: (isinstance(s[1], float) and -s[1], s[0])))
    if isinstance(value, pb.Box):
        return [value.left, value.top, value.right, value.bottom]
    if isinstance(value, Sequence) and described.is_repeated and not isinstance(value, str):
        return [_plain(described, each) for each in value]
    if enum := described.enum_type:  # A value that is newer than this program reads as the first.
        known = enum.values_by_number.get(value) if value else None
        return (known or enum.values[1]).name.partition("_")[2].lower()
    return value


def flat_json(values: dict[str, Any]) -> str:
    """Leaves out the fields in RARE where they say nothing."""
    kept = {k: v for k, v in values.items() if v or k not in RARE}
    return json.dumps(kept, default=_iso)


def _iso(time: datetime) -> str:
    return time.isoformat(timespec="milliseconds").replace("+00:00", "Z")
