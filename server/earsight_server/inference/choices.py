"""How sure a captioner was of each word that it wrote, and what else it had in mind."""

from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple, Self

import numpy as np

RIVALS = 8


class Choice(NamedTuple):
    """One token, or one word."""

    text: str
    chance: float
    rivals: Mapping[str, float]  # The likeliest tokens in its place, or in that of its first.

    @classmethod
    def likeliest(cls, chances: np.ndarray, decode: Callable[[list[int]], str]) -> Self:
        """Takes the chance of each token."""
        best = np.argpartition(chances, -min(RIVALS, len(chances)))[-RIVALS:].tolist()
        rivals = {decode([token]).strip(): float(chances[token]) for token in best}
        return cls(decode([int(chances.argmax())]), float(chances.max()), rivals)


class ChosenText(str):
    """A caption with its words' choices. It passes wherever any other captioner's text does."""

    choices: dict[str, Choice]  # By the word in lower case, where it first comes.

    @classmethod
    def of(cls, text: str, tokens: Iterable[Choice]) -> Self:
        words: list[Choice] = []
        for token in tokens:
            if words and token.text[:1].isalpha():
                begun, chance, rivals = words.pop()
                words.append(Choice(begun + token.text, chance * token.chance, rivals))
            else:
                words.append(token._replace(text=token.text.strip()))
        chosen = cls(text)
        chosen.choices = {each.text.lower(): each for each in reversed(words)}
        return chosen
