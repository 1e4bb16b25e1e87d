"""A captioner's words, and their numbers."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self
from unicodedata import normalize

# Whatever is not punctuation or space. `\w` alone would split the scripts that have vowel marks.
WORD = re.compile(r"(?:[^\W_]|[\u0300-\u036f\u0900-\u0963\u0966-\u0eff]|(?<=\w)'(?=\w))+")


def split_words(text: str) -> list[str]:
    return WORD.findall(normalize("NFC", text).lower().replace("\u2019", "'"))


@dataclass(frozen=True)
class Vocabulary:
    words: tuple[str, ...] = ("<start>", "<end>", "<unknown>")
    start: str = "<start>"
    end: str = "<end>"
    unknown: str = "<unknown>"
    padding: str = ""

    @cached_property
    def numbers(self) -> dict[str, int]:
        return {word: number for number, word in enumerate(self.words)}

    @property
    def special(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(filter(None, (self.start, self.end, self.unknown))))

    @property
    def unsaid(self) -> list[int]:
        special = {self.start, self.unknown, self.padding} - {self.end}
        return sorted(self.numbers[word] for word in special if word in self.numbers)

    def extended(self, captions: Iterable[str], min_count: int, most: int | None = None) -> Self:
        """New words come last, the most frequent first."""
        counts = Counter(word for caption in captions for word in split_words(caption))
        new = [w for w, n in counts.most_common(most) if n >= min_count and w not in self.numbers]
        return replace(self, words=(*self.words, *new))

    def encode(self, caption: str, max_words: int) -> list[int]:
        """Between its start and its end."""
        known = [w if w in self.numbers else self.unknown for w in split_words(caption)]
        return [self.numbers[word] for word in (self.start, *known[:max_words], self.end)]

    def decode(self, numbers: Sequence[int]) -> str:
        return " ".join(self.words[number] for number in numbers)
