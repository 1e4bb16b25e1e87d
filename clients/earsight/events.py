"""What the server tells. Every `start` and `end` is in seconds from the start of the stream."""

from dataclasses import asdict, dataclass, field
from datetime import datetime
from typing import Literal, get_args

from earsight_protos import earsight_pb2 as pb
from earsight_protos.flat import flat, flat_json

Outcome = Literal["answered", "absent", "unsure", "declined", "unusable"]
Box = list[float]  # Left, top, right and bottom, as shares of the upright picture.


@dataclass(frozen=True, kw_only=True)
class _Event:
    """What every event has."""

    stream: str
    seq: str
    time: datetime | None = None  # When it started; on live streams only.

    def to_json(self) -> str:
        """One flat object, as `earsight watch --json` prints it."""
        values = asdict(self)
        common = {name: values.pop(name) for name in ("stream", "seq", "time")}
        return flat_json({"type": type(self).__name__.lower(), **values, **common})


@dataclass(frozen=True, kw_only=True)
class Ready(_Event):
    """The first event: the server has accepted the stream."""

    device: str
    models: dict[str, str]
    sounds: list[str]


@dataclass(frozen=True, kw_only=True)
class _Span(_Event):
    """An event that is told twice under one id: with a provisional end, and when `final`."""

    id: int
    start: float
    end: float
    final: bool


@dataclass(frozen=True, kw_only=True)
class Caption(_Span):
    """Something that was seen."""

    text: str
    retracted: bool = False
    captioner: str = ""  # The quicker one that wrote it, if the server was too busy for the usual.


@dataclass(frozen=True, kw_only=True)
class Sound(_Span):
    """Something that was heard."""

    label: str
    score: float
    priority: Literal["normal", "danger"]


@dataclass(frozen=True, kw_only=True)
class Scene(_Span):
    """The kind of place that the stream sounds like."""

    label: str
    score: float


@dataclass(frozen=True, kw_only=True)
class Object(_Span):
    """A person, a vehicle, an animal or a thing that was put down, from arriving to leaving."""

    label: str
    score: float
    box: Box = field(hash=False)
    zones: list[str] = field(default_factory=list, hash=False)  # If `final`, all that it was in.


@dataclass(frozen=True, kw_only=True)
class Speech(_Span):
    """Something that was said. The closing has no text if it was not speech after all."""

    text: str
    language: str


@dataclass(frozen=True, kw_only=True)
class Scores(_Event):
    """Raw scores of sounds, highest first. Sent only if `SoundOptions.top_scores` is set."""

    start: float
    end: float
    scores: dict[str, float]


@dataclass(frozen=True, kw_only=True)
class Status(_Event):
    """A change in what can be told, such as a view that has gone dark."""

    start: float
    code: str
    text: str
    looking_for: list[str] = field(default_factory=list, hash=False)  # What "found" has left.


@dataclass(frozen=True, kw_only=True)
class Answer(_Event):
    """All the words so far in reply to the `Ask` that has this id."""

    id: int
    start: float
    final: bool
    text: str
    outcome: Outcome = "answered"  # Provisional until `final`.
    boxes: list[Box] = field(default_factory=list, hash=False)
    wants_still: bool = False  # If so, ask again with the still that was offered.
    looking_for: list[str] = field(default_factory=list, hash=False)  # If `final`.


Event = Ready | Caption | Sound | Scene | Object | Speech | Scores | Status | Answer
_KINDS: dict[str, type[Event]] = {kind.__name__.lower(): kind for kind in get_args(Event)}


def from_response(response: pb.WatchResponse) -> Event | None:
    """None for a heartbeat, and for a kind of event that is newer than this client."""
    values = flat(response)
    kind = _KINDS.get(values.pop("type"))
    return kind(**values) if kind else None


def position_of(response: pb.WatchResponse, event: Event | None) -> float:
    """A time in the stream that the server is known to have reached."""
    return max(response.heartbeat.position, getattr(event, "start", 0), getattr(event, "end", 0))
