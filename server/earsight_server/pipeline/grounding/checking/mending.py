"""Cuts what is not borne out from a sentence, and leaves a whole one. Plain policy."""

from collections.abc import Callable

from earsight_server.inference.sentence import as_sentence
from earsight_server.pipeline.grounding.lexicon import PLACES, SPORTS, WAYS

from .claims import Claim, Kind, claims
from .grammar import (
    COLORS,
    DETERMINERS,
    LEAD_INS,
    POSTURES,
    joined,
    opens_clause,
    plain,
    split_words,
)

# What one is doing is often plain where what one is doing it to is not.
HANDLING = {
    *("holding", "carrying", "cutting", "slicing", "chopping", "peeling", "pouring", "stirring"),
    *("mixing", "preparing", "making", "washing", "cleaning", "opening", "folding", "watching"),
}
PLAYERS = (["player"], ["players"], ["team"])  # They are there, whatever their sport.
# Where one is, whatever one is doing there.
BESIDE = {"in", "at", "near", "next", "beside", "behind", "by", "with"}
DOWN = {"on the floor", "on the ground"}  # Whatever their posture, they may have fallen.


def mended(sentence: str, is_borne_out: Callable[[Claim], bool]) -> str:
    """The sentence itself if all is borne out, and nothing if its subject is not."""
    words = split_words(sentence)
    doubted = next((claim for claim in claims(words) if not is_borne_out(claim)), None)
    if not doubted:
        return sentence
    lower = [plain(word) for word in words]
    start = _clause_start(lower, doubted)
    if doubted.is_subject and doubted.word in SPORTS and lower[doubted.end :][:1] in PLAYERS:
        shorter = [*words[: doubted.start], *words[doubted.end :]]
    elif start < doubted.start and lower[start] in HANDLING and doubted.kind != Kind.HARM:
        shorter = [*words[: start + 1], "something", *_place(lower, doubted)]
    elif end := _ending(lower, start):
        goes_on = _goes_on(lower, end, doubted)
        shorter = [*words[:end], *(words[doubted.end :] if goes_on else _place(lower, doubted))]
    else:
        return ""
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


def _goes_on(words: list[str], cut: int, claim: Claim) -> bool:
    """Whether what follows the claim is as true without it: the main verb after "a man in a suit",
    or "by a door" after a posture."""
    following = words[claim.end] if claim.end < len(words) else ""
    if claim.kind == Kind.ACTION:
        return following in BESIDE or " ".join(words[claim.end : claim.end + 3]) in DOWN
    is_main_verb = following in ("is", "are") and not {"is", "are"} & {*words[: claim.end]}
    return is_main_verb and words[cut] in ("in", "with", "on", "wearing")


def _place(words: list[str], claim: Claim) -> list[str]:
    """A closing "in a kitchen", which is as true without the clause before it."""
    start = next((at for at in range(len(words) - 1, 0, -1) if opens_clause(words, at)), 0)
    name = next((n for n in (words[-1], " ".join(words[-2:])) if n in PLACES), "")
    if not (name and claim.end <= start < len(words) - 2 and words[start + 1] in DETERMINERS):
        return []
    if words[start] in ("down", "along", "through"):
        return ["on" if name in WAYS else "in", *words[start + 1 :]]
    return words[start:] if words[start] in ("in", "on", "at") else []
