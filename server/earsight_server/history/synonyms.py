"""Other words for a thing or a sound, as "man" is for "person"."""

from functools import cache, lru_cache

from earsight_server.pipeline.grounding import nouns
from earsight_server.pipeline.grounding.nouns import Noun, read_noun
from earsight_server.pipeline.grounding.vocabulary import DETECTED, names
from earsight_server.pipeline.objects.labels import KINDS, PARCEL

# Where a sound's label names only its source, these say what is heard.
NOISES = {
    "Dog": names("barking, bark, dog barking, growling, howling, woof"),
    "Bird": names("chirping, birdsong, tweeting"),
    "Rooster": names("crowing"),
    "Horn": names("honking, car horn"),
    "Alarm": names("smoke detector, smoke alarm, fire alarm"),
    "Breaking glass": names("shattering, smashed window"),
    "Telephone": names("phone ringing, ringtone"),
    "Door": names("door slamming"),
    "Clock tick": names("ticking"),
}


@cache
def _known() -> dict[str, Noun]:
    lists = (*nouns.SAME.values(), *nouns.KINDS.values())
    words = (*DETECTED, *(word for each in lists for word in names(each)))
    return {word: read_noun(word) for word in words}


@lru_cache(1024)
def other_words(phrase: str) -> tuple[str, ...]:
    """Itself, and if it names a thing, each name of that thing or of a kind of it."""
    noun, words = read_noun(phrase), []
    if noun.exact:
        words = [word for word, each in _known().items() if each.labels <= noun.labels]
    elif noun.name in KINDS[PARCEL]:
        words = [*KINDS[PARCEL]]
    elif noun.name in _known():
        words = [noun.name]
    return tuple(dict.fromkeys([" ".join(phrase.split()), *words, *map(nouns.plural, words)]))
