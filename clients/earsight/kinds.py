"""The one table of how each kind of event is shown and spoken. A new kind needs a row here."""

from collections.abc import Callable
from enum import IntEnum
from operator import attrgetter
from typing import Any, NamedTuple

from .events import Answer, Caption, Event, Object, Ready, Scene, Scores, Sound, Speech, Status


class Rank(IntEnum):
    """The order in which waiting lines are spoken."""

    DANGER = 0
    FAULT = 1
    ANSWER = 2
    SOUND = 3
    CAPTION = 4


class Kind(NamedTuple):
    """What to do with one kind of event. Whatever is left at its default is not done."""

    name: str = ""  # Its `type` in JSON and in a filter.
    words: Callable[[Any], str] = attrgetter("text")
    is_span: bool = False  # Whether it is told twice under one id: as it opens, and as it closes.
    heading: str = ""  # Before its words on a terminal.
    closing: str = ""  # The heading of a live closing that is news in itself.
    subtitle: str = ""  # A format for its words.
    rank: Rank | None = None
    spoken: str = "{}"  # A format for its words.
    latest_only: bool = False  # Whether it takes the place of one that is waiting to be spoken.


def _score_list(event: Scores) -> str:
    return "; ".join(f"{label} {score:.2f}" for label, score in event.scores.items()) or "silence"


def _placed(event: Object) -> str:
    return f"{event.label} ({', '.join(event.zones)})" if event.zones else event.label


_label = attrgetter("label")

KINDS: dict[type[Event], Kind] = {
    Ready: Kind("ready"),
    Caption: Kind("caption", is_span=True, heading="seen", subtitle="{}", rank=Rank.CAPTION),
    Sound: Kind("sound", _label, is_span=True, heading="heard", subtitle="[{}]", rank=Rank.SOUND),
    Scene: Kind(
        "scene",
        _label,
        is_span=True,
        heading="scene",
        subtitle="[{}]",
        rank=Rank.SOUND,
        spoken="Sounds like: {}",
        latest_only=True,
    ),
    # It is not spoken, since the caption that it opens is.
    Object: Kind(
        "object", _placed, is_span=True, heading="object", closing="left", subtitle="[In view: {}]"
    ),
    # It is not spoken, since the wearer has heard it.
    Speech: Kind("speech", is_span=True, heading="said", subtitle="{}"),
    Scores: Kind("scores", _score_list, heading="scores"),
    Status: Kind("status", heading="status", subtitle="[{}]", rank=Rank.FAULT),
    Answer: Kind("answer", heading="answer", rank=Rank.ANSWER),
}
SPANS = tuple(kind.name for kind in KINDS.values() if kind.is_span)
_DANGER = KINDS[Sound]._replace(
    heading="DANGER", subtitle="[Danger: {}]", rank=Rank.DANGER, spoken="{}!"
)

AnyEvent = Any  # An event whose fields are known from its row, and not from its class.


def kind_of(event: Event) -> Kind:
    """A kind that has no row is neither shown nor spoken."""
    if isinstance(event, Sound) and event.priority == "danger":
        return _DANGER
    return KINDS.get(type(event), Kind())


def is_retracted(event: Event) -> bool:
    is_no_speech = isinstance(event, Speech) and event.final and not event.text
    return is_no_speech or getattr(event, "retracted", False)
