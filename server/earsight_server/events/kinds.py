"""The one table of the kinds of event that the server sends. A new kind needs a row here."""

from typing import Any, NamedTuple

from earsight_protos import earsight_pb2 as pb


class Kind(NamedTuple):
    """How the server treats one kind of event."""

    name: str  # Its field in a WatchResponse, and its `type` in JSON.
    is_span: bool = False  # Whether it is told twice under one id: as it opens, and as it closes.
    words: str = ""  # The field that says what it is.
    verbosity: int = pb.VERBOSITY_QUIET  # The least at which it is sent. A danger always is.


KINDS: dict[type, Kind] = {
    pb.Ready: Kind("ready"),
    # Unwanted captions are held back before they are computed.
    pb.Caption: Kind("caption", is_span=True, words="text"),
    pb.Sound: Kind("sound", is_span=True, words="label", verbosity=pb.VERBOSITY_BRIEF),
    pb.Scene: Kind("scene", is_span=True, words="label", verbosity=pb.VERBOSITY_NORMAL),
    pb.Object: Kind("object", is_span=True, words="label", verbosity=pb.VERBOSITY_NORMAL),
    pb.Speech: Kind("speech", is_span=True, words="text", verbosity=pb.VERBOSITY_BRIEF),
    pb.Scores: Kind("scores"),
    pb.Status: Kind("status", words="text"),
    pb.Answer: Kind("answer", words="text"),
    pb.Heartbeat: Kind("heartbeat"),
}
SPANS = tuple(kind.name for kind in KINDS.values() if kind.is_span)

Event = Any  # A message of one of those types.


def kind_of(event: Event) -> Kind:
    return KINDS[type(event)]


def words_of(event: Event) -> str:
    return getattr(event, kind_of(event).words)


def is_danger(event: Event) -> bool:
    return isinstance(event, pb.Sound) and event.priority == pb.PRIORITY_DANGER


def is_retracted(event: Event) -> bool:
    """Whether this closing says that its opening was a mistake."""
    is_no_speech = isinstance(event, pb.Speech) and event.final and not event.text
    return is_no_speech or getattr(event, "retracted", False)
