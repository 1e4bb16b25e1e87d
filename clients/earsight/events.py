"""What the server tells. Every `start` and `end` is in seconds from the start of the stream."""

import json
from dataclasses import asdict, dataclass, fields
from datetime import UTC, datetime
from typing import Any, Literal

from earsight_protos import earsight_pb2 as pb


@dataclass(frozen=True, kw_only=True)
class _Event:
    stream: str
    seq: str
    time: datetime | None = None  # When it started; on live streams only.

    def to_json(self) -> str:
        """One flat object, as `earsight watch --json` prints it."""
        values = asdict(self)
        common = {name: values.pop(name) for name in ("stream", "seq")}
        if time := values.pop("time"):
            common["time"] = time.isoformat(timespec="milliseconds").replace("+00:00", "Z")
        if not values.get("retracted"):
            values.pop("retracted", None)
        return json.dumps({"type": type(self).__name__.lower(), **values, **common})


@dataclass(frozen=True, kw_only=True)
class Ready(_Event):
    device: str
    models: dict[str, str]
    sounds: list[str]


@dataclass(frozen=True, kw_only=True)
class _Span(_Event):
    """Told twice under one id: when it opens, with a provisional end, and when it is `final`."""

    id: int
    start: float
    end: float
    final: bool


@dataclass(frozen=True, kw_only=True)
class Caption(_Span):
    text: str
    retracted: bool = False


@dataclass(frozen=True, kw_only=True)
class Sound(_Span):
    label: str
    score: float
    priority: Literal["normal", "danger"]


@dataclass(frozen=True, kw_only=True)
class Scene(_Span):
    label: str
    score: float


@dataclass(frozen=True, kw_only=True)
class Scores(_Event):
    """Raw scores of sounds, highest first. Sent only if `SoundOptions.top_scores` is set."""

    start: float
    end: float
    scores: dict[str, float]


@dataclass(frozen=True, kw_only=True)
class Status(_Event):
    start: float
    code: str
    text: str


Event = Ready | Caption | Sound | Scene | Scores | Status
_KINDS: dict[str, type[Event]] = {
    kind.__name__.lower(): kind for kind in (Ready, Caption, Sound, Scene, Scores, Status)
}


def from_response(response: pb.WatchResponse) -> Event | None:
    """None for a heartbeat, and for a kind of event that is newer than this client."""
    name = response.WhichOneof("event")
    if name is None or name not in _KINDS:
        return None
    kind, message = _KINDS[name], getattr(response, name)
    names = [field.name for field in fields(kind) if hasattr(message, field.name)]
    values: dict[str, Any] = {name: getattr(message, name) for name in names}
    if kind is Ready:
        values |= {"models": dict(sorted(message.models.items())), "sounds": list(message.sounds)}
    if kind is Scores:
        values["scores"] = dict(sorted(message.scores.items(), key=lambda s: (-s[1], s[0])))
    if kind is Sound:
        values["priority"] = "danger" if message.priority == pb.PRIORITY_DANGER else "normal"
    time = response.time.ToDatetime(UTC) if response.HasField("time") else None
    return kind(stream=response.stream, seq=response.seq, time=time, **values)


def position_of(response: pb.WatchResponse, event: Event | None) -> float:
    """A time in the stream that the server is known to have reached."""
    return max(response.heartbeat.position, getattr(event, "start", 0), getattr(event, "end", 0))
