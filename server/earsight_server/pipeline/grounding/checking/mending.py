"""Cuts what is not borne out from a sentence, and leaves a whole one. Plain policy."""

from collections.abc import Callable

from earsight_server.inference.sentence import as_sentence

from .claims import Claim, claims
from .grammar import DETERMINERS, POSTURES, joined, opens_clause, plain, split_words

# Words that lead up to a thing, and mean nothing without it.
LEAD_INS = {"next", "close", "front", "top", "there", "also", "it", "they", "together", "away"}
COLORS = {"black", "white", "red", "blue", "green", "yellow", "brown", "gray", "orange", "pink"}
PLACE_WORDS = 5  # The most in "in a small white room".


def mended(sentence: str, is_borne_out: Callable[[Claim], bool]) -> str:
    """The sentence itself if all is borne out, and nothing if its subject is not."""
    words = split_words(sentence)
    doubted = next((claim for claim in claims(words) if not is_borne_out(claim)), None)
    if not doubted:
        return sentence
    lower = [plain(word) for word in words]
    if not (end := _ending(lower, _clause_start(lower, doubted))):
        return ""
    shorter = [*words[:end], *words[_place_start(lower, doubted) :]]
    return mended(as_sentence(joined(shorter)), is_borne_out)


def _clause_start(words: list[str], claim: Claim) -> int:
    return next((at for at in range(claim.start, 0, -1) if opens_clause(words, at)), 0)


def _ending(words: list[str], end: int) -> int:
    """The last place up to `end` at which a sentence can stop."""
    while end and words[end - 1] not in POSTURES and _dangles(words, end):
        end -= 1
    # "A black and white cat" leaves "A black".
    if end and words[end] in ("and", ",") and words[end - 1] in COLORS:
        before = next((at for at in range(end - 1, 0, -1) if opens_clause(words, at)), 0)
        return _ending(words, before)
    return end


def _dangles(words: list[str], end: int) -> bool:
    return words[end - 1] in LEAD_INS | DETERMINERS | {"of"} or opens_clause(words, end - 1)


def _place_start(words: list[str], claim: Claim) -> int:
    """Where a closing "in a kitchen" begins, which is as true without the clause before it. After
    a person it may be clothes, and after a harm a part of the body."""
    rest = range(claim.end + 1, len(words))
    is_place = (
        words[claim.end : claim.end + 2] == ["in", "a"]
        and len(rest) < PLACE_WORDS
        and not any(opens_clause(words, at) for at in rest)
        and not (claim.alarming or "person" in claim.noun.labels)
    )
    return claim.end if is_place else len(words)
