"""Decides when sound is written down, and turns the words into events. Plain policy."""

import math
from collections import deque
from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from earsight_protos import earsight_pb2 as pb
from earsight_server.config.speech_tuning import SpeechTuning
from earsight_server.inference.speech.transcript import (
    Said,
    SpeechRequest,
    Transcript,
    Word,
    text_of,
)

from .belief import is_believed
from .excerpt import FRAME_SAMPLES, FRAME_SECONDS, Excerpt
from .sentences import best_cut, sentence_starts

WORD_LEAD, WORD_TAIL = 0.4, 0.9  # A word begins and ends within these seconds of its time.
SHORT_WORD = 0.2


class Draft(NamedTuple):
    """What was written of the utterance so far."""

    words: list[Word]  # With the stream's times. There are none if they were not believed.
    language: str
    end: float  # Of the sound that was heard.


class Utterances:
    """Follows one stream. `write` runs the speech model."""

    def __init__(
        self,
        write: Callable[[SpeechRequest], Transcript],
        language: str,
        new_id: Callable[[], int],
        tuning: SpeechTuning,
    ) -> None:
        self._write, self._language, self._new_id, self._tuning = write, language, new_id, tuning
        self._sound, self._last_language = Excerpt(), ""
        remembered = round(tuning.background_seconds / FRAME_SECONDS)
        self._background: deque[float] = deque(maxlen=remembered)
        self._score = 0.0  # The best of this utterance, and 0 between two.
        self._began = self._heard_at = self._next_try = 0.0
        self._draft: Draft | None = None
        self._before, self._before_end = Said(self._sound.samples, ""), -math.inf
        self._open: pb.Speech | None = None

    def add(self, start: float, samples: np.ndarray, score: float) -> Iterator[pb.Speech]:
        """Takes whole frames, and the sound model's score for speech at their end."""
        if (first := round(start / FRAME_SECONDS)) != self._sound.first + len(self._sound.levels):
            yield from self.finish()
            self._sound = Excerpt(first)
        tuning = self._tuning
        self._sound = sound = self._sound.extended(samples)
        self._background.extend(sound.levels[-len(samples) // FRAME_SAMPLES :])
        if score >= tuning.sustain:
            self._heard_at = sound.end
        is_heard = self._score or score >= tuning.heard_above
        active = self._active(sound) if is_heard else np.zeros(0)
        if len(active) * FRAME_SECONDS >= tuning.least_active_seconds:
            self._began = self._began if self._score else sound.end
            self._score = max(self._score, score)
            if not self._open:  # Once words are heard, a bang must not make them seem silence.
                self._sound = sound.since(active[0] - tuning.margin_seconds)
            yield from self._follow(active[0], active[-1])
        elif self._score:
            yield from self.finish()
        else:
            self._sound = sound.since(sound.end - tuning.recall_seconds)

    def finish(self) -> Iterator[pb.Speech]:
        """Ends the utterance. It can be given more afterwards."""
        while self._score:
            active = self._active(self._sound)
            offset = active[-1] if len(active) else self._sound.end
            words, _, _ = draft = self._drafted(offset)
            # Whisper may stop early, as when another voice begins. Then the rest has its own turn.
            if words and offset - words[-1].time > self._tuning.unwritten_seconds:
                draft = draft._replace(end=self._boundary(words, len(words)))
            else:
                self._score = 0.0
            yield from self._told(draft)

    def _follow(self, onset: float, offset: float) -> Iterator[pb.Speech]:
        tuning, now = self._tuning, self._sound.end
        pause = now - offset - FRAME_SECONDS
        if pause >= tuning.pause_seconds or now - self._heard_at >= tuning.unheard_seconds:
            yield from self.finish()
        elif now - self._sound.start >= tuning.longest_seconds:
            yield from self._cut()
        elif not self._open and now >= max(onset + tuning.first_words_seconds, self._next_try):
            self._next_try = now + min((now - self._began) / 5, tuning.retry_seconds)
            yield from self._opened(self._written(self._sound, rough=True))
        elif self._open and pause >= tuning.draft_seconds:
            self._drafted(offset)  # So that the words are ready if the pause lasts.

    def _cut(self) -> Iterator[pb.Speech]:
        """What follows the cut is written again, with what is still to come."""
        sound, tuning = self._sound, self._tuning
        words, language, _ = draft = self._drafted(sound.end)
        latest = sound.end - tuning.carried_seconds
        earliest, boundary = sound.start + tuning.carried_seconds, partial(self._boundary, words)
        index = best_cut(words, earliest, latest, lambda each: sound.level_at(boundary(each)))
        end = boundary(index) if index else latest
        yield from self._told(Draft(words[:index], language, end))
        yield from self._opened(draft._replace(words=words[index:]))

    def _drafted(self, offset: float) -> Draft:
        """Of the sound up to a little after this time."""
        sound = self._sound.between(0, offset + self._tuning.margin_seconds)
        # The offset moves by a frame or two as the background does.
        if not self._draft or self._draft.end < sound.end - 2.5 * FRAME_SECONDS:
            self._draft = self._written(sound, rough=False)
        return self._draft

    def _written(self, sound: Excerpt, rough: bool) -> Draft:
        goes_on = not rough and sound.end - self._before_end < self._tuning.context_within_seconds
        before = self._before if goes_on else None
        found = self._write(
            SpeechRequest(sound.samples, self._language, self._last_language, before, rough)
        )
        words = found.words if is_believed(found, self._score, self._tuning) else []
        timed = [Word(text, sound.start + time) for text, time in words]
        return Draft(timed, found.language, sound.end)

    def _opened(self, draft: Draft) -> Iterator[pb.Speech]:
        if words := draft.words[:-1] or draft.words:  # The last may be cut off.
            self._open = self._event(words, draft.language, self._sound)
            yield self._open

    def _told(self, draft: Draft) -> Iterator[pb.Speech]:
        """Each sentence is an event, and the first closes the one that is open."""
        words, language, end = draft
        if words:
            self._remember(draft)
            starts = [*sentence_starts(words, self._tuning.least_sentence_seconds)]
            edges = [self._sound.start, *(self._boundary(words, i) for i in starts[1:]), end]
            for (first, last), span in zip(pairwise([*starts, None]), pairwise(edges), strict=True):
                event = self._event(words[first:last], language, self._sound.between(*span))
                if not self._open:
                    yield event
                self._open = None
                yield _closed(event, event.text)
        elif self._open:
            yield _closed(self._open, "")
        self._sound, self._draft, self._open = self._sound.since(end), None, None

    def _remember(self, draft: Draft) -> None:
        """Keeps the last few words, as context for the next."""
        words, self._last_language, self._before_end = draft
        since = words[-1].time - self._tuning.context_seconds
        first = sum(word.time < since for word in words)
        sound = self._sound.between(self._boundary(words, first) if first else 0, draft.end)
        self._before = Said(sound.samples, text_of(words[first:]))

    def _event(self, words: list[Word], language: str, sound: Excerpt) -> pb.Speech:
        near = sound.between(words[0].time - WORD_LEAD, words[-1].time + WORD_TAIL)
        active = self._active(near)
        span = (active[0], active[-1] + FRAME_SECONDS) if len(active) else (near.start, near.end)
        return pb.Speech(
            id=self._open.id if self._open else self._new_id(),
            start=round(span[0], 3),
            end=round(span[1], 3),
            text=text_of(words),
            language=language,
        )

    def _boundary(self, words: list[Word], index: int) -> float:
        """Where the word before this index is parted from what follows."""
        before = words[index - 1].time
        if index == len(words):
            return self._sound.between(before + SHORT_WORD, before + WORD_TAIL).quietest()
        time = words[index].time
        return self._sound.between(max((before + time) / 2, time - WORD_LEAD), time).quietest()

    def _active(self, sound: Excerpt) -> np.ndarray:
        return sound.active(np.array(self._background), self._tuning)


def _closed(event: pb.Speech, text: str) -> pb.Speech:
    closing = pb.Speech()
    closing.CopyFrom(event)
    closing.final, closing.text = True, text
    return closing
