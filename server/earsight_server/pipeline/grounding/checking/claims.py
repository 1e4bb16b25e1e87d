"""Finds what a sentence says that a witness could bear out. Plain policy."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from functools import partial

from earsight_server.pipeline.grounding.lexicon import ACTIONS, NOUN_PROMPTS, SPORTS
from earsight_server.pipeline.grounding.nouns import Noun, read_noun
from earsight_server.pipeline.grounding.vocabulary import OTHER_THINGS, names

from .grammar import COLORS, DETERMINERS, LEAD_INS, POSTURES, is_verb, opens_clause, plain

# What would alarm someone, under the name by which the image-text model is asked about it.
HARMS = {
    "gun": r"(hand|shot)?guns?|gunman|rifles?|pistols?|firearms?|weapons?|armed|firing"
    r"|shoot(s|ing)?(?! (\w+ )?(\w*ball|hoops?|goal|video|photo|picture))"
    r"|(being|gets?|getting|is|was|are) shot",
    "sword": r"swords?|machetes?|daggers?",
    "fire": r"fires?(?! (hydrant|truck|engine|station|place|extinguisher|escape|fighter))"
    r"|flames?|burn(s|ing)|ablaze",
    "explosion": r"explo(sions?|des?|ding)|bombs?",
    "violent fight": r"fight(s|ing)?|punch(es|ing|ed)|attack\w*|stab(s|bing|bed)|assault\w*"
    r"|kill\w*|murder\w*|strangl\w+|chok(es|ing|ed)|beaten|slap(s|ping|ped)|robb\w+|kidnap\w*"
    r"|(hit|kick|beat)\w* (up )?(an?|another|the|each) (other|(wo)?man|person|boy|girl|child)"
    r"|(being|gets?|getting) (hit|kicked)",
    "injured person": r"injur\w+|wound(s|ed)|bleed\w*|blood\w*|hurt|unconscious|corpses?|drown\w+"
    r"|dead(?! (tree|grass|lea|plant|end|flower))|dying",
    "crash": r"crash(es|ed|ing)?(?! waves?)(?<!waves crashing)|accidents?|collid\w+|collision",
}
# People, by words that are no kind of person.
PEOPLE = names("""he, she, crowd, family, band, audience, team, batter, catcher, umpire, bride,
    groom, tourist, spectator, skater, biker, singer, dancer, reporter, athlete, individual""")
# After one of these, a thing's name only says what kind: a bus stop needs no bus.
COMPOUND_ENDS = names("""station, stop, track, field, court, game, match, park, room, store, shop,
    lane, rack, paper, show, slope, resort, lift, suit, jacket, shirt, uniform, tower, pole, bat,
    glove, board, cap, top, cloth, lot, area, house, juice, platform, stand, ramp, bun, light""")
ALSO_ADJECTIVES = {"orange", "remote", "adult", "baby", "passenger", "toy", "ski"}
# A ball by its sport's name is mostly the sport, a chicken is mostly food, and "can" is a verb.
UNCLEAR = {"baseball", "football", "basketball", "chicken", "can", "traffic", "seat"}
# The detector has no label for these, and the image-text model overlooks them in a whole view.
TOO_SMALL = {
    *("glasses", "hat", "shoe", "jacket", "pillow", "plate", "towel", "pen", "key", "shirt"),
    *("sunglasses", "beard", "glove", "scarf", "lanyard", "sweater", "lid"),
}
NEGATIONS = {"no", "without", "not"}


class Kind(Enum):
    HARM = auto()
    THING = auto()  # One of the vocabulary's, which the witnesses can look for.
    NOUN = auto()  # Any other.
    ACTION = auto()


@dataclass(frozen=True)
class Claim:
    start: int  # Its first word, and the one after its last.
    end: int
    word: str  # The first, as it is written.
    noun: Noun
    kind: Kind
    is_subject: bool = False


def claims(words: list[str]) -> list[Claim]:
    """In the order in which they are made."""
    words = [plain(word) for word in words]
    harms = [*_harms(words)]
    # A harm that is plain to see must not then be cut as a mere guess.
    taken = {at for harm in harms for at in range(harm.start, harm.end)}
    others = (each for each in _others(words) if each.kind == Kind.THING or each.start not in taken)
    found = sorted([*harms, *others], key=lambda claim: claim.start)
    return [each for each in found if not NEGATIONS & {*words[max(each.start - 2, 0) : each.start]}]


def _harms(words: list[str]) -> Iterator[Claim]:
    text = " ".join(words)
    for name, pattern in HARMS.items():
        for match in re.finditer(rf"\b({pattern})\b", text):
            start, last = (text.count(" ", 0, at) for at in match.span())
            yield Claim(start, last + 1, words[start], _unboxed(name), Kind.HARM)


def _others(words: list[str]) -> Iterator[Claim]:
    start = 0
    while start < len(words):
        end = (
            start + 2
            if start + 1 < len(words) and _is_pair(words[start : start + 2])
            else start + 1
        )
        is_subject = not any(opens_clause(words, at) for at in range(start + 1))
        claim = partial(Claim, start, end, words[start], is_subject=is_subject)
        if (noun := thing(words[start:end])) and _is_head(words, start, end):
            yield claim(noun, Kind.THING)
        elif end == start + 1 and words[start] in ACTIONS and is_verb(words, start):
            yield claim(_unboxed(words[start]), Kind.ACTION)
        elif _is_other_noun(words, start, end):
            yield claim(_unboxed(read_noun(" ".join(words[start:end])).name), Kind.NOUN)
        start = end


def _unboxed(name: str) -> Noun:
    return Noun(name, frozenset(), exact=False)


def _is_other_noun(words: list[str], start: int, end: int) -> bool:
    """Whether it ends a noun phrase, or is a sport that says what kind: a soccer game."""
    if words[start] in LEAD_INS | DETERMINERS | COLORS | {"of", "something"} or (
        end == start + 1 and opens_clause(words, start)
    ):
        return False
    return end == len(words) or opens_clause(words, end) or words[start] in SPORTS


def _is_pair(words: list[str]) -> bool:
    """Whether two words name one thing, as "hot dog" does."""
    noun = read_noun(" ".join(words))
    is_known = " " in noun.name and (noun.exact or noun.name in NOUN_PROMPTS)
    return is_known and words[0] not in DETERMINERS and words[1] not in POSTURES


def thing(words: list[str]) -> Noun | None:
    noun = read_noun(" ".join(words))
    if noun.name in PEOPLE or words[0] in PEOPLE:
        return read_noun("person")
    is_known = noun.labels or noun.name in OTHER_THINGS
    return noun if is_known and noun.name not in UNCLEAR | TOO_SMALL else None


def _is_head(words: list[str], start: int, end: int) -> bool:
    if end == len(words):
        return True
    if words[end - 1] in ALSO_ADJECTIVES:
        return opens_clause(words, end) and words[end] not in ("and", ",")
    return read_noun(words[end]).name not in COMPOUND_ENDS or opens_clause(words, end)
