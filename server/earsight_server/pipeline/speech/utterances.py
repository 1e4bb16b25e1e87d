"""Decides when sound is written down, and turns the words into events. Plain policy."""

import math
from collections import deque
from collections.abc import Callable, Iterator
from itertools import pairwise

import numpy as np

from earsight_protos import earsight_pb2 as pb
from earsight_server.config.speech_tuning import SpeechTuning
from earsight_server.inference.speech.transcript import SpeechRequest, Transcript, Word, text_of

from .belief import is_believed
from .excerpt import FRAME_SAMPLES, FRAME_SECONDS, Excerpt
from .sentences import best_cut, sentence_starts

WORD_LEAD, WORD_TAIL = 0.4, 0.9  # A word begins and ends within these seconds of its time.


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
        self._background: deque[float] = deque(
            maxlen=round(tuning.background_seconds / FRAME_SECONDS)
        )
        self._score = 0.0  # The best of this utterance, and 0 between two.
        self._heard_at = self._next_try = 0.0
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
        active = self._active(sound)
        if len(active) * FRAME_SECONDS >= tuning.least_active_seconds and (
            self._score or score >= tuning.heard_above
        ):
            self._score = max(self._score, score)
            self._sound = sound.since(active[0] - tuning.margin_seconds)
            yield from self._follow(active[0], active[-1] + FRAME_SECONDS)
        elif self._score:
            yield from self.finish()
        else:
            self._sound = sound.since(sound.end - tuning.recall_seconds)

    def finish(self) -> Iterator[pb.Speech]:
        """Ends the utterance. It can be given more afterwards."""
        if self._score:
            active = self._active(self._sound)
            end = active[-1] + self._tuning.margin_seconds if len(active) else math.inf
            words, language = self._words(self._sound.between(0, end))
            yield from self._told(words, language, self._sound.end)
            self._sound, self._score = self._sound.since(end), 0.0

    def _follow(self, onset: float, offset: float) -> Iterator[pb.Speech]:
        tuning, now = self._tuning, self._sound.end
        if now - offset >= tuning.pause_seconds or now - self._heard_at >= tuning.unheard_seconds:
            yield from self.finish()
        elif now - onset >= tuning.longest_seconds:
            yield from self._cut()
        elif not self._open and now >= max(onset + tuning.first_words_seconds, self._next_try):
            self._next_try = now + (now - onset) / 4  # Ever more seldom, since it may be music.
            words, language = self._words(self._sound, whole=False)
            if words:
                self._open = self._event(words[:-1] or words, language, self._sound)
                yield self._open

    def _cut(self) -> Iterator[pb.Speech]:
        """What follows the cut is written again, with what is still to come."""
        sound, (words, language) = self._sound, self._words(self._sound)
        latest = sound.end - self._tuning.unsure_seconds
        index = best_cut(words, (2 * sound.start + sound.end) / 3, latest)
        index = sum(word.time <= latest for word in words) if index is None else index
        end = self._boundary(words, index) if 0 < index < len(words) else latest
        yield from self._told(words[:index], language, end)
        self._sound = sound.since(end)
        if rest := words[index:-1]:
            self._open = self._event(rest, language, self._sound)
            yield self._open

    def _words(self, sound: Excerpt, whole: bool = True) -> tuple[list[Word], str]:
        """With the stream's times, and none if they are not believed."""
        found = self._write(SpeechRequest(sound.samples, self._language, self._last_language))
        if not is_believed(found, self._score, self._tuning):
            return [], ""
        if whole:
            self._last_language = found.language
        return [Word(text, sound.start + time) for text, time in found.words], found.language

    def _told(self, words: list[Word], language: str, end: float) -> Iterator[pb.Speech]:
        """Each sentence is an event. The first closes the one that is open."""
        if not words:
            if self._open:
                yield _changed(self._open, final=True, text="")
            self._open = None
            return
        starts = [*sentence_starts(words, self._tuning.least_sentence_seconds)]
        edges = [self._sound.start, *(self._boundary(words, index) for index in starts[1:]), end]
        for (first, last), span in zip(pairwise([*starts, None]), pairwise(edges), strict=True):
            event = self._event(words[first:last], language, self._sound.between(*span))
            if not self._open:
                yield event
            self._open = None
            yield _changed(event, final=True)

    def _event(self, words: list[Word], language: str, sound: Excerpt) -> pb.Speech:
        near = sound.between(words[0].time - WORD_LEAD, words[-1].time + WORD_TAIL)
        active = self._active(near)
        start, end = (
            (active[0], active[-1] + FRAME_SECONDS) if len(active) else (near.start, near.end)
        )
        return pb.Speech(
            id=self._open.id if self._open else self._new_id(),
            start=round(start, 3),
            end=round(end, 3),
            text=text_of(words),
            language=language,
        )

    def _boundary(self, words: list[Word], index: int) -> float:
        """Where the word at this index is parted from the one before."""
        before, time = words[index - 1].time, words[index].time
        return self._sound.between(max((before + time) / 2, time - WORD_LEAD), time).quietest()

    def _active(self, sound: Excerpt) -> np.ndarray:
        return sound.active(np.array(self._background), self._tuning)


def _changed(event: pb.Speech, final: bool, text: str | None = None) -> pb.Speech:
    changed = pb.Speech()
    changed.CopyFrom(event)
    changed.final, changed.text = final, event.text if text is None else text
    return changed
