"""Decides what is said next, and what is never said. Plain policy: every time is passed in.

The page's announcer.js has the same rules. tests/unit/speaking_scenarios.toml holds both to them.
"""

import math
import re
from collections import deque
from dataclasses import dataclass, replace

from earsight.events import Answer, Event, Speech
from earsight.kinds import AnyEvent, Kind, Rank, kind_of
from earsight.voices import is_voice, may_be_voice
from earsight_protos.gist import gist
from earsight_protos.statuses import topic_of

FRESH_SECONDS = 4.0  # From when a thing was seen or heard to when the words for it may begin.
REMIND_SECONDS = 30.0
REMEMBERED_CAPTIONS = 256
ECHO_SECONDS = 2.5  # How long a sound model can go on hearing a voice.
OUTLASTING_SECONDS = 6.0  # Speech that is still open this long after our own is someone else's.


@dataclass(frozen=True)
class Line:
    """Words that are waiting to be said, or being said."""

    rank: Rank
    text: str
    topic: str  # A newer line takes the place of a waiting one on the same topic.
    expires: float = math.inf
    id: int = 0


class Announcer:
    """A queue of lines to speak, by rank. It drops what is stale, repeated or its own echo."""

    def __init__(self) -> None:
        self._waiting: dict[str, Line] = {}
        self._saying: Line | None = None
        self._last_ended = -math.inf
        self._captions: deque[tuple[str, ...]] = deque(maxlen=REMEMBERED_CAPTIONS)
        self._echoes: dict[int, str] = {}
        self._reminded: dict[str, float] = {}  # When each fault that stands was last queued.
        self._question, self._answer_said = 0, ""
        self._connection = 0  # Each counts its ids from the start.
        self._listening = self._transcribing = False
        self._utterances: set[int] = set()  # Those that are open.

    @property
    def idle(self) -> bool:
        return not (self._saying or self._waiting)

    def add(self, event: Event, origin: float) -> None:
        """`origin` is the time at which the event's stream began."""
        kind = kind_of(event)
        told: AnyEvent = event
        if kind.rank == Rank.FAULT:
            self.fault(f"status {topic_of(told.code)}", kind.words(told))
        elif kind.rank == Rank.ANSWER:
            self._add_answer(told)
        elif isinstance(event, Speech):  # The wearer has heard it, so it is never said.
            (self._utterances.discard if event.final else self._utterances.add)(event.id)
        elif kind.rank is not None and kind.is_span:
            (self._close if told.final else self._open)(told, kind, origin + told.end)

    def fault(self, topic: str, text: str) -> None:
        """It is said however long it has to wait, unless it has been mended by then."""
        self._waiting.pop("caption", None)
        self._queue(Line(Rank.FAULT, text, topic))

    def remind(self, topic: str, text: str, now: float) -> None:
        """Call it for as long as a fault stands. It is said at once, and then now and again."""
        if now - self._reminded.get(topic, -math.inf) >= REMIND_SECONDS:
            self._reminded[topic] = now
            self.fault(topic, text)

    def stands(self, topic: str) -> bool:
        return topic in self._reminded

    def mended(self, topic: str, text: str) -> None:
        """It is said only if the fault stood."""
        if self._reminded.pop(topic, None) is not None:
            self.fault(topic, text)

    def asked(self, number: int) -> None:
        self._question, self._answer_said = number, ""
        self._waiting.pop("answer", None)

    def listen(self, on: bool, now: float) -> None:
        """While the wearer asks aloud, sounds and captions wait, and that voice is no news."""
        self._listening, self._last_ended = on, now

    def transcribing(self, on: bool) -> None:
        """While words are written down, a voice is not announced: that would hide what it says."""
        self._transcribing = on

    def disconnected(self) -> None:
        """What is left of an answer would be stale, and what was open will never be closed."""
        self.asked(0)
        self._echoes.clear()
        self._utterances.clear()
        self._connection += 1

    def must_stop(self) -> bool:
        """Whether the line that is being said is to be cut off. Only a danger is never."""
        if not (saying := self._saying):
            return False
        if saying.rank == Rank.ANSWER and saying.id != self._question:
            return True
        if self._listening and saying.rank > Rank.ANSWER:
            return True
        best = min((line.rank for line in self._waiting.values()), default=Rank.CAPTION)
        return best < saying.rank and best <= Rank.ANSWER

    def begin(self, now: float) -> str | None:
        """The next line to say, if there is one."""
        if self._echoes and not self._listening and now - self._last_ended > OUTLASTING_SECONDS:
            self._queue(Line(Rank.SOUND, self._echoes.popitem()[1], "voice", now + FRESH_SECONDS))
        self._waiting = {t: line for t, line in self._waiting.items() if now <= line.expires}
        for held in filter(self._is_held, list(self._waiting.values())):
            self._queue(replace(held, expires=max(held.expires, now + FRESH_SECONDS)))
        if not (free := [line for line in self._waiting.values() if not self._is_held(line)]):
            return None
        line = self._saying = min(free, key=lambda each: each.rank)
        del self._waiting[line.topic]
        if line.rank == Rank.CAPTION:
            self._captions.append(gist(line.text))
        elif line.rank == Rank.ANSWER:
            self._answer_said += line.text
        return line.text.strip()

    def whole_of(self, line: str) -> str:
        """An answer is said a sentence at a time, and repeated whole."""
        is_answer = self._saying and self._saying.rank == Rank.ANSWER
        return self._answer_said if is_answer else line

    def end(self, now: float, whole: bool) -> None:
        """A danger or a fault that was cut off is said again."""
        line, self._saying, self._last_ended = self._saying, None, now
        if line and not whole and line.rank <= Rank.FAULT:
            self._waiting.setdefault(line.topic, line)

    def _is_held(self, line: Line) -> bool:
        """A caption does not talk over anyone. A line that is held does not go stale."""
        if self._listening:
            return line.rank > Rank.ANSWER
        return line.rank == Rank.CAPTION and bool(self._utterances)

    def _open(self, event: AnyEvent, kind: Kind, when: float) -> None:
        words, expires = kind.words(event), when + FRESH_SECONDS
        if kind.rank == Rank.CAPTION:
            self._waiting.pop("caption", None)
            if gist(words) not in self._captions:
                self._queue(Line(Rank.CAPTION, words, "caption", expires, event.id))
            return
        text = kind.spoken.format(words.split(",")[0])  # Some labels list synonyms.
        may_be_echo = self._saying or self._listening or when - self._last_ended < ECHO_SECONDS
        if kind.rank == Rank.DANGER:  # It cannot go stale while it goes on.
            self._queue(Line(Rank.DANGER, text, self._topic(event, kind)))
        elif is_voice(event) and self._transcribing:
            return
        elif may_be_echo and may_be_voice(event):
            self._echoes[event.id] = text
        else:
            self._queue(Line(Rank.SOUND, text, self._topic(event, kind), expires))

    def _close(self, event: AnyEvent, kind: Kind, when: float) -> None:
        self._echoes.pop(event.id, None)
        # A closing says that the view has moved on, or was never new.
        if (caption := self._waiting.get("caption")) and caption.id == event.id:
            del self._waiting["caption"]
        if (line := self._waiting.get(self._topic(event, kind))) and line.rank == Rank.DANGER:
            self._queue(replace(line, expires=when + FRESH_SECONDS))

    def _add_answer(self, answer: Answer) -> None:
        """A voice needs whole sentences."""
        sentences = re.match(r".*[.!?](?=\s|$)", answer.text, re.DOTALL)
        text = answer.text if answer.final else sentences[0] if sentences else ""
        if answer.id == self._question and re.search(r"\w", new := text[len(self._answer_said) :]):
            self._queue(Line(Rank.ANSWER, new, "answer", id=answer.id))

    def _topic(self, event: AnyEvent, kind: Kind) -> str:
        return kind.name if kind.latest_only else f"span {self._connection} {event.id}"

    def _queue(self, line: Line) -> None:
        self._waiting[line.topic] = line
