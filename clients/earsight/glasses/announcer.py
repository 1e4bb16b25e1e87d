"""Decides what is said next, and what is never said. Plain policy: every time is passed in."""

import math
import re
from collections import deque
from dataclasses import dataclass
from enum import IntEnum

from earsight.events import Answer, Caption, Event, Scene, Sound, Status
from earsight_protos.statuses import topic_of

FRESH_SECONDS = 4.0  # From when a thing was seen or heard to when the words for it may begin.
REMEMBERED_CAPTIONS = 256
ECHO_SECONDS = 2.5  # How long a sound model can go on hearing a voice.
OUTLASTING_SECONDS = 6.0  # Speech that is still open this long after our own is someone else's.
VOICE = re.compile(r"speech|speak|convers|narrat|babbl|whisper|shout", re.IGNORECASE)


class Rank(IntEnum):
    DANGER = 0
    FAULT = 1
    ANSWER = 2
    SOUND = 3
    CAPTION = 4


@dataclass(frozen=True)
class Line:
    rank: Rank
    text: str
    topic: str  # A newer line takes the place of a waiting one on the same topic.
    expires: float = math.inf
    id: int = 0


def _gist(text: str) -> tuple[str, ...]:
    return tuple(w for w in re.findall(r"\w+", text.lower()) if w not in ("a", "an", "the"))


class Announcer:
    def __init__(self) -> None:
        self._waiting: dict[str, Line] = {}
        self._saying: Line | None = None
        self._voiced = -math.inf  # When the last line ended.
        self._captions: deque[tuple[str, ...]] = deque(maxlen=REMEMBERED_CAPTIONS)
        self._echoes: dict[int, str] = {}
        self._asked, self._answered = 0, ""

    @property
    def idle(self) -> bool:
        return not (self._saying or self._waiting)

    def hear(self, event: Event, origin: float) -> None:
        """`origin` is the time at which the event's stream began."""
        if isinstance(event, Status):
            self.fault(topic_of(event.code), event.text)
        elif isinstance(event, Answer):
            self._answer(event)
        elif isinstance(event, Caption | Sound | Scene) and event.final:
            self._echoes.pop(event.id, None)
            # A closing says that the view has moved on, or was never new.
            if (caption := self._waiting.get("caption")) and caption.id == event.id:
                del self._waiting["caption"]
        elif isinstance(event, Caption | Sound | Scene):
            self._opening(event, origin + event.end)

    def fault(self, topic: str, text: str) -> None:
        """It is said however long it has to wait, unless it has been mended by then."""
        self._waiting.pop("caption", None)
        self._add(Line(Rank.FAULT, text, topic))

    def asked(self, number: int) -> None:
        self._asked, self._answered = number, ""
        self._waiting.pop("answer", None)

    def reconnected(self) -> None:
        self._echoes.clear()

    def must_stop(self) -> bool:
        """Whether the line that is being said is to be cut off. Only a danger is never."""
        if not (saying := self._saying):
            return False
        if saying.rank == Rank.ANSWER and saying.id != self._asked:
            return True
        best = min((line.rank for line in self._waiting.values()), default=Rank.CAPTION)
        return best < saying.rank and best <= Rank.ANSWER

    def begin(self, now: float) -> str | None:
        """The next line to say, if there is one."""
        if now - self._voiced > OUTLASTING_SECONDS and self._echoes:
            self._add(Line(Rank.SOUND, self._echoes.popitem()[1], "voice", now + FRESH_SECONDS))
        self._waiting = {t: line for t, line in self._waiting.items() if now <= line.expires}
        if not self._waiting:
            return None
        line = self._saying = min(self._waiting.values(), key=lambda each: each.rank)
        del self._waiting[line.topic]
        if line.rank == Rank.CAPTION:
            self._captions.append(_gist(line.text))
        elif line.rank == Rank.ANSWER:
            self._answered += line.text
        return line.text.strip()

    def end(self, now: float, whole: bool) -> None:
        line, self._saying, self._voiced = self._saying, None, now
        if line and not whole and line.rank == Rank.FAULT:
            self._waiting.setdefault(line.topic, line)

    def _opening(self, event: Caption | Sound | Scene, when: float) -> None:
        expires = when + FRESH_SECONDS
        if isinstance(event, Caption):
            self._waiting.pop("caption", None)
            if _gist(event.text) not in self._captions:
                self._add(Line(Rank.CAPTION, event.text, "caption", expires, event.id))
        elif isinstance(event, Scene):
            self._add(Line(Rank.SOUND, f"Sounds like: {event.label}", "scene", expires))
        elif event.priority == "danger":
            self._add(Line(Rank.DANGER, f"{_short(event.label)}!", f"danger {event.id}", expires))
        elif VOICE.search(event.label) and (self._saying or when - self._voiced < ECHO_SECONDS):
            self._echoes[event.id] = _short(event.label)
        else:
            self._add(Line(Rank.SOUND, _short(event.label), f"sound {event.id}", expires))

    def _answer(self, answer: Answer) -> None:
        """A voice needs whole sentences."""
        sentences = re.match(r".*[.!?](?=\s|$)", answer.text, re.DOTALL)
        text = answer.text if answer.final else sentences[0] if sentences else ""
        if answer.id == self._asked and re.search(r"\w", new := text[len(self._answered) :]):
            self._add(Line(Rank.ANSWER, new, "answer", id=answer.id))

    def _add(self, line: Line) -> None:
        self._waiting[line.topic] = line


def _short(label: str) -> str:
    """Some labels list synonyms."""
    return label.split(",")[0]
