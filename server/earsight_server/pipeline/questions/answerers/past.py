"""Answers about sounds and the recent past, from the stream's own events and nothing else."""

from collections.abc import Iterator, Sequence

from earsight_protos import earsight_pb2 as pb
from earsight_server.events.kinds import Event, is_danger, words_of
from earsight_server.inference.sentence import as_sentence
from earsight_server.inference.sentence_encoder import SentenceEncoder
from earsight_server.pipeline.questions.inquiry import Past, PreparedInquiry
from earsight_server.pipeline.questions.intents import Intent

from .answerer import Answerer, Reply

MAX_TOLD = 4
NO_PAST = Reply("I can tell that only of a live view or a recording.", pb.OUTCOME_DECLINED)
NO_SOUND = Reply("I get no sound.", pb.OUTCOME_UNUSABLE)


def _when(event: Event, now: float) -> str:
    seconds = round(now - (event.end if event.final else now))
    if seconds < 3:
        return "just now" if event.final else "now"
    return f"{seconds} seconds ago" if seconds < 100 else f"{round(seconds / 60)} minutes ago"


def _told(events: Sequence[Event], now: float) -> str:
    """Dangers first, then the newest, each thing once."""
    latest = {_briefly(each): each for each in events}.values()
    chosen = sorted(latest, key=lambda each: (is_danger(each), each.start), reverse=True)
    return " ".join(as_sentence(f"{_briefly(e)}, {_when(e, now)}") for e in chosen[:MAX_TOLD])


def _briefly(event: Event) -> str:
    if isinstance(event, pb.Speech):
        return "someone spoke"
    return event.text.rstrip(".") if isinstance(event, pb.Caption) else event.label.split(",")[0]


def _since(past: Past, seconds: float) -> list[Event]:
    """Speech that closed without words was none."""
    return [each for each in past.events.since(past.now - seconds) if words_of(each)]


class Heard(Answerer):
    intent, needs_view = Intent.HEARD, False

    def replies(self, asked: PreparedInquiry) -> Iterator[Reply]:
        if not (past := asked.inquiry.past):
            yield NO_PAST
            return
        recent = _since(past, self.tuning.questions.heard_seconds)
        if sounds := [each for each in recent if isinstance(each, pb.Sound)]:
            meant = self._meant(asked.target, sounds)
            dangers = [each for each in sounds if is_danger(each)]
            told = _told([*meant, *dangers] if meant else sounds, past.now)
            yield Reply(f"Yes. {told}" if meant else f"I heard: {told}")
        elif past.hears:
            yield Reply("I heard no sound that I know.", pb.OUTCOME_ABSENT)
        else:
            yield NO_SOUND

    def _meant(self, target: str, sounds: list[pb.Sound]) -> list[pb.Sound]:
        if not target:
            return []
        wanted, *labels = self.engine.model(SentenceEncoder).encode(
            [target, *(s.label for s in sounds)]
        )
        bar = self.tuning.questions.same_sound_above
        return [sound for sound, label in zip(sounds, labels, strict=True) if label @ wanted > bar]


class Said(Answerer):
    """It says whose words they are, lest a bystander's be taken for the server's advice."""

    intent, needs_view = Intent.SAID, False

    def replies(self, asked: PreparedInquiry) -> Iterator[Reply]:
        if not (past := asked.inquiry.past):
            yield NO_PAST
            return
        recent = _since(past, self.tuning.questions.missed_seconds)
        if said := [each for each in recent if isinstance(each, pb.Speech)]:
            last = said[-1]
            yield Reply(as_sentence(f"{_when(last, past.now)}, someone said: {last.text}"))
        elif not past.transcribes:
            yield Reply("Speech is off, so I don't know what was said.", pb.OUTCOME_DECLINED)
        elif past.hears:
            yield Reply("I heard nobody speak.", pb.OUTCOME_ABSENT)
        else:
            yield NO_SOUND


class Missed(Answerer):
    intent, needs_view = Intent.MISSED, False

    def replies(self, asked: PreparedInquiry) -> Iterator[Reply]:
        if not (past := asked.inquiry.past):
            yield NO_PAST
        elif events := _since(past, self.tuning.questions.missed_seconds):
            yield Reply(_told(events, past.now))
        else:
            yield Reply("I have noticed nothing.", pb.OUTCOME_ABSENT)
