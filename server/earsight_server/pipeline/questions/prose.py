"""Decides which of an answer's words may be told, and where it ends. Plain policy.

A word that has been told cannot be taken back. So words wait while the answer could not end on
them, while they repeat earlier ones, and while the model is unsure.
"""

import re
from statistics import fmean

from earsight_server.config.tuning import TUNING, WordingTuning
from earsight_server.inference.sentence import JOINERS, as_sentence, is_finished, whole_sentences

LOOP_WORDS = 5
LEAST_WORDS = 4  # Fewer before a comma are only an opening, such as "In the background".
GUESSES = {"possibly", "likely", "perhaps", "probably", "suggesting", "indicating", "seemingly"}
INVENTIONS = {"holding", "carrying"}  # Unasked, the model puts something in every hand.
MADE_UP = re.compile(
    r'"|\d ?(inch|f[eo]+t|[cm]m|(centi)?met[er]{2})|\b(might|(may|could|(appear|seem)s? to) be)\b'
)
LEADERS = JOINERS | {
    *("a", "an", "the", "this", "its", "his", "her", "their", "it", "he", "she", "they", "there"),
    *("of", "to", "into", "by", "for", "from", "or", "but", "least", "also", "very"),
    *("is", "are", "was", "be", "has", "have", "appears", "appear", "seems"),
}


def _plain(word: str) -> str:
    return word.lower().strip(".,;:!?")


def _echo(words: list[str]) -> int:
    """How many of the last words have come before, in that order."""
    text = f" {' '.join(map(_plain, words[:-1]))} "
    lengths = range(1, min(LOOP_WORDS, len(words)) + 1)
    return sum(f" {' '.join(map(_plain, words[-n:]))} " in text for n in lengths)


def of_the_scene(sentence: str) -> str:
    """Without talk of "the image", which means nothing to someone who is looking around. One that
    quotes print, gives a size or says what a thing might be is dropped: the VLM makes those up."""
    if MADE_UP.search(sentence):
        return ""
    sentence = re.sub(
        r"(?i)^(the|this) (image|photo|picture) (shows|depicts|features) ", "", sentence
    )
    sentence = re.sub(r"(?i)\b(in|of) (the|this) (image|photo|picture)\b(,| |(?=\.))", "", sentence)
    if re.search(r"(?i)\b(the|this) (image|photo|picture)\b(?! frame| on )", sentence):
        return ""
    return as_sentence(" ".join(sentence.split()).replace(" .", "."))


def last_sentence(text: str) -> str:
    """What follows the whole sentences. If that was broken off, its last clause is left out."""
    rest = text.removeprefix(" ".join(whole_sentences(text))).strip()
    clauses = rest if rest.endswith(".") else rest.rpartition(", ")[0] or rest
    return as_sentence(clauses) if len(clauses.split()) >= LEAST_WORDS else ""


class Prose:
    """Up to so many sentences. A `wary` one, which answers a question, ends where it is unsure."""

    def __init__(self, sentences: int, wary: bool, tuning: WordingTuning = TUNING.wording) -> None:
        self._tuning = tuning
        self.text, self._sentences, self._wary = "", sentences, wary
        self._stops = GUESSES if wary else GUESSES | INVENTIONS
        self._chances: list[float] = []
        self._written = ""

    def add(self, written: str, chance: float) -> bool:
        """Takes all that is written, and its last token's chance. Says whether to go on."""
        piece, self._written = written[len(self._written) :], written
        words = written.split()
        whole = words if written[-1:].isspace() else words[:-1]
        ends = [i + 1 for i in range(len(whole)) if is_finished(whole[: i + 1])]
        self._tell(whole, max(ends, default=0))
        self._chances.append(chance)
        doubted = (
            self._wary and bool(re.search(r"\d", piece)) and chance < self._tuning.sure_of_digit
        )
        stray = bool(whole) and (_plain(whole[-1]) in self._stops or _echo(whole) >= LOOP_WORDS)
        return not (doubted or stray or len(ends) >= self._sentences or "\n" in written.lstrip())

    def finish(self, complete: bool) -> str:
        """`complete` says that the model itself has ended."""
        if complete:
            self._tell(words := self._written.split(), len(words))
        return as_sentence(self.text)

    def _tell(self, words: list[str], finished: int) -> None:
        end = len(words) - _echo(words)
        while end > finished and _plain(words[end - 1]) in LEADERS | self._stops:
            end -= 1
        end = end if end - finished >= self._tuning.min_words else finished
        text = " ".join(words[:end]).rstrip(",;:")
        sure = not self._wary or fmean(self._chances or [0]) >= self._tuning.sure
        if sure and len(text) > len(self.text):
            self.text = text[:1].upper() + text[1:]
