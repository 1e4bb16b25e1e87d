"""Finds the language, chooses Whisper's tokens one by one, and joins them into timed words."""

from collections.abc import Iterator
from typing import cast

import numpy as np
from tokenizers import Tokenizer

from earsight_protos.bundle_pb2 import SpeechModel
from earsight_server.media.audio import SAMPLE_RATE

from .padding import PLACE_SAMPLES
from .tokens import LOOKAHEAD, Tokens, aligned, chosen
from .transcript import SENTENCE_ENDS, SpeechRequest, Transcript, Word
from .whisper import ROOM, Reader, Whisper

PEAK = 0.5  # Sound is scaled to it, since Whisper takes faint speech for silence.
SAME_LANGUAGE = 3.0  # The log odds that a stream keeps to its language. One word says little.
TOKENS_A_SECOND, LEAST_TOKENS = 30, 12  # Some scripts take several tokens for each letter.
# Of the chances of no speech and of a noise together. A loop in speech is tried again with all the
# padding, and for noise no tokens are chosen.
SURELY_SPEECH, SURELY_NOISE = 0.3, 1.0
EARLY = 0.25  # A word that is timed more seconds than this before the sound was said before it.
UNSPACED = {"zh", "ja", "th", "lo", "my", "km", "bo"}
BROKEN = "\N{REPLACEMENT CHARACTER}"


class Writer:
    """For the runner's thread."""

    def __init__(self, whisper: Whisper, tokenizer: Tokenizer, model: SpeechModel) -> None:
        def token(name: str) -> int:
            return cast(int, tokenizer.token_to_id(f"<|{name}|>"))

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
        """The sound alone says whether it is speech, and in which language."""
        samples = _scaled(request.samples)
        reader = self._whisper.hear(samples, whole=False)
        scores = reader.after((self._start,)).scores
        language = request.language or self._likeliest(scores, request.last_language)
        no_speech = float(np.exp(scores[self._no_speech]))
        noise = float(np.exp(reader.after(self._prompt(language)).scores[self._noises]).sum())
        blank = Transcript([], language, no_speech, noise)
        if no_speech + noise > SURELY_NOISE:
            return blank
        if (before := request.before) and language == request.last_language:
            joined = np.concatenate([_scaled(before.samples), samples])
            found = self._written(self._whisper.hear(joined, whole=False), request, blank)
            if found.words and not found.looped:
                return found
            reader = self._whisper.hear(samples, whole=False)
        found = self._written(reader, request := request._replace(before=None), blank)
        if found.looped and no_speech + noise < SURELY_SPEECH:
            return self._written(self._whisper.hear(samples, whole=True), request, blank)
        return found

    def _likeliest(self, scores: np.ndarray, last: str) -> str:
        tokens = self._languages
        return max(tokens, key=lambda code: scores[tokens[code]] + SAME_LANGUAGE * (code == last))

    def _prompt(self, language: str) -> Tokens:
        return (self._start, self._languages[language], *self._task)

    def _written(self, reader: Reader, request: SpeechRequest, blank: Transcript) -> Transcript:
        """If the reader has also heard what was said before, it is given those words."""
        prompt, spaced, skipped = self._prompt(blank.language), blank.language not in UNSPACED, 0
        if request.before:
            # Without its ending, which was a guess, and after which Whisper would sooner stop.
            text = " " * spaced + request.before.text.rstrip(SENTENCE_ENDS)
            prompt += tuple(self._tokenizer.encode(text, add_special_tokens=False).ids)
            skipped = len(request.before.samples)

        def scores(tokens: Tokens) -> np.ndarray:
            allowed = reader.after(prompt + tokens).scores[: self._end + 1].copy()
            allowed[self._unsaid] = -np.inf
            return allowed

        most = LEAST_TOKENS + TOKENS_A_SECOND * len(request.samples) // SAMPLE_RATE
        most = min(most, ROOM - LOOKAHEAD - len(prompt))
        tokens, looped = chosen(scores, self._end, most, look_ahead=not request.rough)
        steps = [reader.after(prompt + tokens[:count]) for count in range(len(tokens) + 1)]
        chances = [
            step.scores[token] for step, token in zip(steps, (*tokens, self._end), strict=True)
        ]
        heard = (skipped + len(request.samples)) // PLACE_SAMPLES + 1
        places = aligned(np.array([step.attention[:heard] for step in steps]))
        words = self._words(tokens, (places * PLACE_SAMPLES - skipped) / SAMPLE_RATE, spaced)
        if request.before:
            new = (each for each in words if _begins_word(each.text, spaced) and each.time > -EARLY)
            words = [Word(text, max(time, 0)) for text, time in new]
        confidence = float(np.mean(chances[:-1] if looped else chances))
        return blank._replace(words=words, confidence=confidence, looped=looped)

    def _words(self, tokens: Tokens, times: np.ndarray, spaced: bool) -> list[Word]:
        words: list[Word] = []
        for index, text in self._characters(tokens):
            if words and not _begins_word(text, spaced):
                words[-1] = words[-1]._replace(text=words[-1].text + text)
            else:
                words.append(Word(text, float(times[index])))
        return words

    def _characters(self, tokens: Tokens) -> Iterator[tuple[int, str]]:
        """The shortest runs of tokens that are whole characters, by where each begins."""
        first = 0
        for end in range(1, len(tokens) + 1):
            if not (text := self._tokenizer.decode(tokens[first:end])).endswith(BROKEN):
                yield first, text.replace(BROKEN, "")
                first = end


def _scaled(samples: np.ndarray) -> np.ndarray:
    return samples * (PEAK / np.abs(samples).max(initial=1e-4))


def _begins_word(text: str, spaced: bool) -> bool:
    first = text.lstrip()[:1]
    if spaced:  # French has a space before some of its punctuation.
        return text.startswith(" ") and first not in tuple("?!:;»")
    return first.isalnum()
