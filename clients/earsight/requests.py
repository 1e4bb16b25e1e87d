"""The requests that concern a server's cameras, or one image."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Any, Generic, NamedTuple, Self, TypedDict, TypeVar

from google.protobuf.message import Message

from earsight_protos import earsight_pb2 as pb
from earsight_protos.flat import flat_fields
from earsight_protos.limits import MAX_PAGE_SIZE

from .events import Box, Event, Outcome, from_response
from .media import Verbosity, verbosity_value
from .times import read_time, zone_name

Result = TypeVar("Result")


@dataclass(frozen=True)
class Filter:
    """Which of a camera's events to send.

    An event passes if it meets every field that is set. Statuses and dangers always pass."""

    types: Sequence[str] = ()  # Of the kinds that open and close, such as "caption".
    labels: Sequence[str] = ()  # Sounds must be one of these, or a kind of one.
    dangers_only: bool = False  # Of the sounds.
    min_score: float = 0.0
    words: Sequence[str] = ()  # Captions and speech must hold one, or a kind of one.
    muted: Sequence[str] = ()  # Sounds to leave out. Only its own name here turns a danger off.
    objects: Sequence[str] = ()  # Objects must be one of these, or a kind of one.
    zones: Sequence[str] = ()  # Objects must be in one of these.


class _TextAndCondition(NamedTuple):
    text: str
    condition: str  # Unless it is "clear", the view was not described.


class Description(_TextAndCondition):
    """The reply to `describe`. It unpacks as its text and the view's condition."""

    outcome: Outcome = "answered"
    boxes: Sequence[Box] = ()

    @classmethod
    def of(cls, reply: pb.DescribeResponse) -> Self:
        description = cls(reply.text, reply.condition)
        values = flat_fields(reply)
        description.outcome, description.boxes = values["outcome"], values["boxes"]
        return description


class Transcript(NamedTuple):
    """The reply to `transcribe`."""

    text: str  # Empty if there was no speech.
    language: str


class UnaryCall(NamedTuple, Generic[Result]):
    """A request with one reply, and how to read that. Either client can make the call."""

    method: str
    request: Message
    result: Callable[[Any], Result]


def _filter(only: Filter | None) -> pb.EventFilter:
    return pb.EventFilter(**asdict(only or Filter()))


def subscribe_request(
    camera: str, after: str, only: Filter | None, verbosity: Verbosity
) -> pb.SubscribeRequest:
    return pb.SubscribeRequest(
        camera=camera, after=after, filter=_filter(only), verbosity=verbosity_value(verbosity)
    )


class Period(TypedDict, total=False):
    """The keywords that `history` and `summary` share."""

    since: datetime | str | None  # Text is as `earsight history` takes it, such as "1h".
    until: datetime | str | None
    only: Filter | None  # Here it holds for dangers and statuses too.


def history_request(camera: str, period: Period, **fields: Any) -> pb.HistoryRequest:
    if unknown := period.keys() - Period.__optional_keys__:
        raise TypeError(f"there is no option {unknown.pop()!r}")
    request = pb.HistoryRequest(camera=camera, filter=_filter(period.get("only")), **fields)
    for field, time in ((request.since, period.get("since")), (request.until, period.get("until"))):
        if time is not None:
            field.FromDatetime(read_time(time) if isinstance(time, str) else time.astimezone())
    return request


def page_call(request: pb.HistoryRequest) -> UnaryCall[list[Event]]:
    """It leaves the next page's token in the request."""

    def events(reply: pb.HistoryResponse) -> list[Event]:
        request.page_token = reply.next_page_token
        return [*filter(None, (from_response(each.event) for each in reply.events))]

    request.page_size = MAX_PAGE_SIZE if request.page_token else 0  # The first comes quickly.
    return UnaryCall("History", request, events)


def summary_call(camera: str, period: Period) -> UnaryCall[list[str]]:
    request = history_request(camera, period, summary=True, time_zone=zone_name())
    return UnaryCall("History", request, lambda reply: [*reply.summary])


def cameras_call() -> UnaryCall[dict[str, bool]]:
    request = pb.ListCamerasRequest()
    return UnaryCall("ListCameras", request, lambda reply: {c.name: c.up for c in reply.cameras})


def frame_call(camera: str, seq: str) -> UnaryCall[bytes]:
    request = pb.GetFrameRequest(camera=camera, seq=seq)
    return UnaryCall("GetFrame", request, lambda reply: reply.jpeg)


def transcribe_call(pcm: bytes, sample_rate: int, language: str) -> UnaryCall[Transcript]:
    request = pb.TranscribeRequest(pcm=pcm, sample_rate=sample_rate, language=language)
    return UnaryCall("Transcribe", request, lambda reply: Transcript(reply.text, reply.language))


def describe_call(
    image: bytes | None, camera: str | None, question: str, brief: bool, detail: bool
) -> UnaryCall[Description]:
    if image is not None and camera is not None:
        raise TypeError("give an image or a camera, and not both")
    view: dict[str, Any] = {"image": image, "camera": camera}
    request = pb.DescribeRequest(**view, question=question, brief=brief, detail=detail)
    return UnaryCall("Describe", request, Description.of)
