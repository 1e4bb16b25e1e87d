"""The little English that is needed to find a caption's clauses."""

import re

DETERMINERS = {"a", "an", "the", "some", "his", "her", "its", "their", "another", "several"}
PREPOSITIONS = {
    *("in", "on", "at", "with", "by", "near", "beside", "behind", "under", "over", "above"),
    *("to", "into", "onto", "from", "for", "through", "across", "along", "around", "against"),
    *("inside", "outside", "between", "past", "towards", "toward", "down", "up", "off", "out"),
    *("atop", "below", "beneath", "underneath", "alongside", "among", "like", "about"),
}
CONJUNCTIONS = {",", ";", "and", "or", "but", "while", "as", "that", "which", "who", "where"}
AUXILIARIES = {"is", "are", "was", "were", "has", "have", "be", "being", "been", "getting", "gets"}
# Words that lead up to a thing, and mean nothing without it.
LEAD_INS = {"next", "close", "front", "top", "there", "also", "it", "they", "together", "away"}
COLORS = {"black", "white", "red", "blue", "green", "yellow", "brown", "gray", "orange", "pink"}
# A sentence may end on one of these. Any other verb is taken to need its object.
POSTURES = {
    *("standing", "sitting", "walking", "running", "lying", "smiling", "talking", "sleeping"),
    *("driving", "parked", "flying", "swimming", "grazing", "posing", "dancing", "eating"),
    *("stands", "sits", "walks", "runs", "smiles", "stand", "sit", "walk", "seated", "jumping"),
    *("stops", "stopped", "lies", "waiting", "resting", "relaxing", "cooking", "singing"),
    *("speaking", "crying", "shouting", "waving", "writing"),
    *("skiing", "surfing", "skateboarding", "snowboarding", "skating", "shopping", "exercising"),
    *("kneeling", "crawling", "falling", "laying", "laughing", "drinking", "reading", "painting"),
}
_VERBS = {
    *("holds", "rides", "wears", "uses", "eats", "looks", "plays", "carries", "throws", "takes"),
    *("shows", "features", "contains", "includes", "hits", "swings", "catches", "cuts"),
    *("hold", "ride", "wear", "look", "play", "made", "held", "seen", "shown", "full"),
}
_NOT_VERBS = {
    *("building", "ceiling", "clothing", "living", "dining", "parking", "evening", "morning"),
    *("painting", "wedding", "railing", "string", "spring", "thing", "something", "frosting"),
    *("speed", "sled", "shed", "colored", "haired", "striped", "tiled"),
}


def split_words(text: str) -> list[str]:
    """A comma or a semicolon counts as a word."""
    return re.findall(r"[,;]|(?:[^\s,;]|(?<=\d),(?=\d))+", text.strip().rstrip("."))


def joined(words: list[str]) -> str:
    return re.sub(r" ([,;])", r"\1", " ".join(words))


def plain(word: str) -> str:
    return word.lower().strip(".!?:\"'()").removesuffix("'s")


def is_verb(words: list[str], at: int) -> bool:
    """Takes plain words. After an article, a participle is an adjective: "a parked car"."""
    word = words[at]
    if at == 0 or words[at - 1] in DETERMINERS or word in _NOT_VERBS:
        return False
    return word in _VERBS | POSTURES or bool(re.fullmatch(r"\w{2,}ing|\w{2,}ed", word))


def has_verb(text: str) -> bool:
    words = [plain(word) for word in split_words(text)]
    return any(word in AUXILIARIES or is_verb(words, at) for at, word in enumerate(words))


def opens_clause(words: list[str], at: int) -> bool:
    return words[at] in PREPOSITIONS | CONJUNCTIONS | AUXILIARIES or is_verb(words, at)
