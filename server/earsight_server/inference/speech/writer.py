"""Finds the language, chooses Whisper's tokens one by one, and joins them into timed words."""

import unicodedata
from collections.abc import Iterator

import numpy as np
from tokenizers import Tokenizer

from earsight_protos.bundle_pb2 import SpeechModel
from earsight_server.media.audio import SAMPLE_RATE

from .padding import PLACE_SAMPLES
from .tokens import aligned, repeated_tail
from .transcript import SpeechRequest, Transcript, Word
from .whisper import ROOM, Whisper

PEAK = 0.5  # Sound is scaled to it, since Whisper takes faint speech for silence.
SAME_LANGUAGE = 3.0  # The log odds that a stream keeps to its language. One word says little.
TOKENS_A_SECOND, LEAST_TOKENS = 30, 12  # Some scripts take several tokens for each letter.
UNSPACED = {"zh", "ja", "th", "lo", "my", "km", "bo"}
BROKEN = "\N{REPLACEMENT CHARACTER}"


class Writer:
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
        transcript = self._write(request, whole=False)
        is_speech = transcript.no_speech + transcript.noise < 0.5
        return self._write(request, whole=True) if transcript.looped and is_speech else transcript

    def _write(self, request: SpeechRequest, whole: bool) -> Transcript:
        samples = request.samples * (PEAK / max(np.abs(request.samples).max(), 1e-4))
        reader = self._whisper.hear(samples, whole)
        scores = reader.read([self._start]).scores
        odds = {code: float(scores[token]) for code, token in self._languages.items()}
        language = request.language or max(
            odds, key=lambda code: odds[code] + SAME_LANGUAGE * (code == request.last_language)
        )
        most = min(LEAST_TOKENS + TOKENS_A_SECOND * len(samples) // SAMPLE_RATE, ROOM - 8)
        step = reader.read([self._languages[language], *self._task])
        noise = float(np.exp(step.scores[self._noises]).sum())
        tokens: list[int] = []
        chances, attention = [], []
        while True:
            allowed = step.scores[: self._end + 1].copy()
            allowed[self._unsaid] = -np.inf
            chances.append(allowed[token := int(allowed.argmax())])
            looped = len(tokens) == most
            if token == self._end or looped:
                break
            tokens.append(token)
            attention.append(step.attention[: len(samples) // PLACE_SAMPLES + 1])
            if looped := bool(repeats := repeated_tail(tokens)):
                del tokens[-repeats:], attention[-repeats:]
                break
            step = reader.read([token])
        times = aligned(np.array(attention)) * PLACE_SAMPLES / SAMPLE_RATE if tokens else []
        return Transcript(
            self._words(tokens, times, language not in UNSPACED),
            language,
            float(np.exp(max(odds.values()) - np.logaddexp.reduce([*odds.values()]))),
            float(np.exp(scores[self._no_speech])),
            noise,
            float(np.mean(chances)),
            looped,
        )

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
