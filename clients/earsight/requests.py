"""The requests that concern a server's cameras, or one image."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

from earsight_protos import earsight_pb2 as pb


@dataclass(frozen=True)
class Filter:
    """An event passes if it meets every field that is set. Statuses and dangers always pass."""

    types: Sequence[str] = ()  # Of "caption", "sound" and "scene".
    labels: Sequence[str] = ()  # Sounds must be one of these, or a kind of one.
    dangers_only: bool = False  # Of the sounds.
    min_score: float = 0.0
    words: Sequence[str] = ()  # Captions must hold one.
    muted: Sequence[str] = ()  # Sounds to leave out. Only its own name here turns a danger off.


class Description(NamedTuple):
    text: str
    condition: str  # Unless it is "clear", `text` only says why there is no description.


def subscribe_request(camera: str, after: str, only: Filter | None) -> pb.SubscribeRequest:
    wanted = pb.EventFilter(**asdict(only or Filter()))
    return pb.SubscribeRequest(camera=camera, after=after, filter=wanted)


def describe_request(
    image: bytes | None, camera: str | None, question: str, brief: bool, detail: bool
) -> pb.DescribeRequest:
    if image is not None and camera is not None:
        raise TypeError("give an image or a camera, and not both")
    view: dict[str, Any] = {"image": image, "camera": camera}
    return pb.DescribeRequest(**view, question=question, brief=brief, detail=detail)
