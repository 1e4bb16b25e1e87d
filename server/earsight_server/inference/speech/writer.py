"""Finds the language, chooses Whisper's tokens one by one, and joins them into timed words."""

import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from tokenizers import Tokenizer

from earsight_protos.bundle_pb2 import SpeechModel
from earsight_server.media.audio import SAMPLE_RATE

from .padding import PLACE_SAMPLES
from .tokens import aligned, repeated_tail
from .transcript import SpeechRequest, Transcript, Word
from .whisper import ROOM, Next, Reader, Whisper

PEAK = 0.5  # Sound is scaled to it, since Whisper takes faint speech for silence.
SAME_LANGUAGE = 3.0  # The log odds that a stream keeps to its language. One word says little.
TOKENS_A_SECOND, LEAST_TOKENS = 30, 12  # Some scripts take several tokens for each letter.
# Of the chances of no speech and of a noise together. A loop in speech is tried again with all the
# padding, and for noise no tokens are chosen.
SURELY_SPEECH, SURELY_NOISE = 0.3, 1.0
UNSPACED = {"zh", "ja", "th", "lo", "my", "km", "bo"}
BROKEN = "\N{REPLACEMENT CHARACTER}"


class Choice(NamedTuple):
    token: int
    log_chance: float
    attention: np.ndarray


class Writer:
    """For the runner's thread."""

    def __init__(self, whisper: Whisper, tokenizer: Tokenizer, model: SpeechModel) -> None:
        def token(name: str) -> int:
            return int(tokenizer.token_to_id(f"<|{name}|>"))

        self._whisper, self._tokenizer = whisper, tokenizer
        self._start, self._end = token("startoftranscript"), token("endoftext")
        self._task, self._no_speech = (
            [token("transcribe"), token("notimestamps")],
            token("nocaptions"),
        )
        self._languages = {code: token(code) for code in model.languages}
        self._unsaid = np.array(model.unsaid, int)
        self._noises = [each for each in model.unsaid if tokenizer.decode([each]).strip() != '"']

    def write(self, request: SpeechRequest) -> Transcript:
        found = self._write(request, whole=False)
        if found.looped and found.no_speech + found.noise < SURELY_SPEECH:
            return self._write(request, whole=True)
        return found

    def _write(self, request: SpeechRequest, whole: bool) -> Transcript:
        samples = request.samples * (PEAK / np.abs(request.samples).max(initial=1e-4))
        reader = self._whisper.hear(samples, whole)
        scores = reader.read([self._start]).scores
        language = request.language or self._likeliest(scores, request.last_language)
        no_speech = float(np.exp(scores[self._no_speech]))
        first = reader.read([self._languages[language], *self._task])
        noise = float(np.exp(first.scores[self._noises]).sum())
        if no_speech + noise > SURELY_NOISE:
            return Transcript([], language, no_speech, noise)
        most = min(LEAST_TOKENS + TOKENS_A_SECOND * len(samples) // SAMPLE_RATE, ROOM - 8)
        choices, looped = self._chosen(reader, first, most)
        tokens, chances, attention = zip(*choices, strict=True)
        places = aligned(np.array(attention)[:, : len(samples) // PLACE_SAMPLES + 1])
        times = places * PLACE_SAMPLES / SAMPLE_RATE
        words = self._words([*tokens[:-1]], times, language not in UNSPACED)
        return Transcript(words, language, no_speech, noise, float(np.mean(chances)), looped)

    def _likeliest(self, scores: np.ndarray, last: str) -> str:
        tokens = self._languages
        return max(tokens, key=lambda code: scores[tokens[code]] + SAME_LANGUAGE * (code == last))

    def _chosen(self, reader: Reader, step: Next, most: int) -> tuple[list[Choice], bool]:
        """The likeliest tokens, with one more that is no part of the text; and if they looped."""
        choices: list[Choice] = []
        while True:
            allowed = step.scores[: self._end + 1].copy()
            allowed[self._unsaid] = -np.inf
            token = int(allowed.argmax())
            choices.append(Choice(token, allowed[token], step.attention.copy()))
            if token == self._end or len(choices) > most:
                return choices, token != self._end
            if repeats := repeated_tail([each.token for each in choices]):
                return choices[: 1 - repeats], True
            step = reader.read([token])

    def _words(self, tokens: list[int], times: np.ndarray, spaced: bool) -> list[Word]:
        words: list[Word] = []
        for index, text in self._characters(tokens):
            is_letter = unicodedata.category(text.lstrip()[:1] or " ")[0] in "LN"
            begins = text[0] == " " and text.strip() not in "?!:;»" if spaced else is_letter
            if words and not begins:
                words[-1] = words[-1]._replace(text=words[-1].text + text)
            else:
                words.append(Word(text, float(times[index])))
        return words

    def _characters(self, tokens: list[int]) -> Iterator[tuple[int, str]]:
        """The shortest runs of tokens that are whole characters, by where each begins."""
        first = 0
        for end in range(1, len(tokens) + 1):
            if not (text := self._tokenizer.decode(tokens[first:end])).endswith(BROKEN):
                yield first, text.replace(BROKEN, "")
                first = end
