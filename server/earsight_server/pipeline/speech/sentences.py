"""Where a run of words may be cut. Plain policy."""

from collections.abc import Callable, Iterator, Sequence

from earsight_server.inference.speech.transcript import CLAUSE_ENDS, SENTENCE_ENDS, Word

LONGEST_TITLE = 3  # Letters, as in "Mrs." or an initial, whose stop ends no sentence.


def ends_sentence(word: Word) -> bool:
    text = word.text.strip()
    is_title = text.endswith(".") and text.istitle() and len(text) <= LONGEST_TITLE + 1
    return text.endswith(tuple(SENTENCE_ENDS)) and not is_title


def sentence_starts(words: Sequence[Word], least_seconds: float) -> Iterator[int]:
    """The index of each sentence's first word. One that is too short goes on into the next."""
    first = 0
    yield first
    for index in range(1, len(words)):
        if (
            ends_sentence(words[index - 1])
            and words[index].time - words[first].time >= least_seconds
        ):
            yield (first := index)


def best_cut(
    words: Sequence[Word], earliest: float, latest: float, level: Callable[[int], float]
) -> int:
    """The index of the word to cut before: the last after a sentence, or else after a clause, or
    else the one with the lowest level before it."""

    def merit(index: int) -> tuple[int, float]:
        if ends_sentence(before := words[index - 1]):
            return 2, index
        return (1, index) if before.text[-1] in CLAUSE_ENDS else (0, -level(index))

    choices = (i for i in range(1, len(words)) if earliest <= words[i].time <= latest)
    return max(choices, key=merit, default=sum(word.time <= latest for word in words))
