"""Reads an English noun phrase: what it names, and which of the detector's labels could be that."""

import re
from dataclasses import dataclass

from .vocabulary import ANIMALS, DETECTED, names, with_article

DETERMINERS = re.compile(
    r"^((an?|the|any|some|my|our|your|his|her|their|this|that|these|those|other|another) )+"
)
# The noun that a phrase is about ends before one of these.
AFTER_HEAD = re.compile(
    r" (of|in|on|at|with|without|by|near|next|beside|behind|under|over|for|from|that|who|which|"
    r"(wear|hold|carry|rid|sitt|stand|walk|runn|ly|com)ing)\b"
)
COLLECTIVE = re.compile(r"^(group|herd|flock|pair|couple|bunch|pile|stack|row|slice|piece)s? of ")
IRREGULAR = {
    "person": "people", "child": "children", "mouse": "mice", "goose": "geese", "foot": "feet",
    "knife": "knives", "shelf": "shelves", "leaf": "leaves", "calf": "calves", "wolf": "wolves",
    "loaf": "loaves", "scarf": "scarves", "bus": "buses", "tomato": "tomatoes",
    "potato": "potatoes", "cookie": "cookies", "tie": "ties", "necktie": "neckties", "pie": "pies",
    "hoodie": "hoodies", "human": "humans", "sheep": "sheep", "deer": "deer", "fish": "fish",
}  # fmt: skip
SINGULARS = {many: one for one, many in IRREGULAR.items()}
SINGULAR_ENDINGS = {
    "(?<!a)men": "man", "ies": "y", "(ss|sh|ch|x)es": r"\1",
    "(ss|us|nnis|sis|canvas|[st]ics)": r"\1", "s": "",
}  # fmt: skip
PLURAL_ENDINGS = {"man": "men", "(?<![aeiou])y": "ies", "(s|sh|ch|x)": r"\1es", "": "s"}
ALWAYS_PLURAL = names("""scissors, skis, stairs, steps, glasses, sunglasses, trousers, pants, jeans,
    shorts, headphones, clothes, roadworks, chopsticks, fries""")
UNCOUNTED = names("""water, milk, food, bread, fruit, money, traffic, luggage, cattle, snow, ice,
    smoke, grass, rubbish, trash, furniture, mail, asphalt, sand, dirt, mud, hay, rain, meat, bacon,
    cheese, butter, toast, dough, flour, rice, pasta, soup, sauce, garlic, lettuce, corn, chocolate,
    candy, coffee, tea, juice, beer, wine, oil, cream, makeup, paper, origami, lego""")
PRONOUNS = names("it, he, she, they, him, her, them, this, that, one, anything, something")

# Other words for just what the labels mean.
SAME = {
    "person": "human, anyone, anybody, someone, somebody, everyone, human being",
    "bicycle": "pushbike", "motorcycle": "motorbike, motor bike", "car": "automobile",
    "airplane": "plane, aeroplane, aircraft", "truck": "lorry", "cow": "cattle",
    "couch": "sofa, settee", "tv": "television, telly, monitor, screen", "dining table": "table",
    "cell phone": "phone, mobile, mobile phone, smartphone, cellphone", "refrigerator": "fridge",
    "remote": "remote control", "mouse": "computer mouse", "cup": "mug", "donut": "doughnut",
    "potted plant": "plant, houseplant, pot plant", "sports ball": "ball", "handbag": "purse",
    "backpack": "rucksack", "fire hydrant": "hydrant", "traffic light": "traffic signal",
    "tennis racket": "racket, racquet", "hair drier": "hair dryer, hairdryer", "tie": "necktie",
    "teddy bear": "teddy", "oven": "stove, cooker", "suitcase": "luggage", "skis": "ski",
    "microwave": "microwave oven", "laptop": "laptop computer",
}  # fmt: skip
GROUPS = {
    "vehicle": ("bicycle", "car", "motorcycle", "bus", "train", "truck"),
    "traffic": ("bicycle", "car", "motorcycle", "bus", "truck"),
    "animal": ANIMALS,
    "pet": ("cat", "dog", "bird"),
    "bike": ("bicycle", "motorcycle"),
    "seat": ("chair", "couch", "bench"),
    "fruit": ("banana", "apple", "orange"),
}
# Kinds of a label, which only the image-text model can tell from its other kinds.
KINDS = {
    "person": """man, woman, boy, girl, child, kid, baby, toddler, teenager, adult, lady, guy,
        gentleman, pedestrian, cyclist, rider, driver, passenger, worker, officer, policeman,
        policewoman, postman, courier, player, skier, surfer, skateboarder, snowboarder, chef,
        doctor, nurse, soldier, student, visitor, customer, astronaut, runner, firefighter""",
    "car": "taxi, cab, suv, jeep, van, minivan", "truck": "van, pickup, ambulance, fire engine",
    "dog": "puppy", "cat": "kitten", "cow": "calf, bull", "sheep": "lamb", "horse": "pony",
    "bird": "duck, pigeon, seagull, goose, parrot, swan, chicken, owl", "train": "tram",
    "boat": "ship, yacht, canoe, kayak, ferry", "chair": "armchair, stool",
    "motorcycle": "moped", "sports ball": "football, basketball, baseball",
    "sandwich": "burger, hamburger",
}  # fmt: skip
# The image-text model knows these things better by the other name.
LOOKS_LIKE = dict.fromkeys(("parcel", "package", "box", "delivery", "carton"), "cardboard box")

_EXACT: dict[str, tuple[str, ...]] = {
    **{label: (label,) for label in DETECTED},
    **{word: (label,) for label, words in SAME.items() for word in names(words)},
    **GROUPS,
}


@dataclass(frozen=True)
class Noun:
    name: str  # In the singular, without an article: "red car".
    labels: frozenset[str]  # The detector's, which such a thing would get. There may be none.
    exact: bool  # Whether anything with one of those labels is such a thing.

    @property
    def names(self) -> list[str]:
        """What the image-text model is asked. A label needs no text tower, as a synonym would."""
        if self.exact:
            return sorted(self.labels)
        return [self.name, LOOKS_LIKE[self.name]] if self.name in LOOKS_LIKE else [self.name]

    @property
    def one(self) -> str:
        """As in "a red car"."""
        if _split(self.name)[0].rpartition(" ")[2] in ALWAYS_PLURAL + UNCOUNTED:
            return self.name
        return with_article(self.name)

    @property
    def many(self) -> str:
        head, rest = _split(self.name)
        before, space, word = head.rpartition(" ")
        return f"{before}{space}{plural(word)}{rest}"


def read_noun(phrase: str) -> Noun:
    """Its name is empty if the phrase names nothing."""
    text = " ".join(re.findall(r"\w+(?:['-]\w+)*", phrase.lower()))
    head, rest = _split(DETERMINERS.sub("", COLLECTIVE.sub("", DETERMINERS.sub("", text))))
    if not head or head in PRONOUNS:
        return Noun("", frozenset(), exact=False)
    *before, last = head.split()
    # Wine glasses are several, and reading glasses are one.
    one = last.removesuffix("es") if before[-1:] == ["wine"] else singular(last)
    words = [*before, one]
    for start in range(len(words)):
        ending = " ".join(words[start:])
        kinds = [label for label, each in KINDS.items() if ending in names(each)]
        if labels := _EXACT.get(ending) or kinds:
            if labels == ("person",):
                words[start:] = labels
            exact = not (start or rest or kinds)
            return Noun(" ".join(words) + rest, frozenset(labels), exact)
    return Noun(" ".join(words) + rest, frozenset(), exact=False)


def singular(word: str) -> str:
    if word in SINGULARS or word in ALWAYS_PLURAL:
        return SINGULARS.get(word, word)
    return _with_ending(word, SINGULAR_ENDINGS)


def plural(word: str) -> str:
    if word in IRREGULAR or word in ALWAYS_PLURAL:
        return IRREGULAR.get(word, word)
    return _with_ending(word, PLURAL_ENDINGS)


def _with_ending(word: str, endings: dict[str, str]) -> str:
    """By the first rule that fits."""
    fitting = (old for old in endings if re.search(f"{old}$", word))
    return next((re.sub(f"{old}$", endings[old], word) for old in fitting), word)


def _split(phrase: str) -> tuple[str, str]:
    """Up to the noun that it is about, and the rest."""
    end = match.start() if (match := AFTER_HEAD.search(phrase)) else len(phrase)
    return phrase[:end], phrase[end:]
