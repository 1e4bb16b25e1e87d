"""Sorts a question by what it asks for. Plain policy."""

import re
from enum import Enum, auto

ANYONE = r"((any|some)(one|body)|a person|(any )?people)"
# A wearer would act on the answer, so these are declined in any form of question.
SAFETY = (
    r"\b((un)?safe(ly|r|st|ty)?|danger\w*|hazard\w*|risk\w*|harm\w*|poison\w*|edible|threat\w*"
    r"|(i|we|me|us|to) (\w+ )?cross|cross(ing)? (now|here|yet|the|this)|my turn"
    r"|(traffic|stop|pedestrian|crossing|walk) (light|signal)s?|(green|red) (man|light)"
    r"|(ok|okay|alright|all right|fine|good|clear|free|time|room|space) (for \w+ )?to"
    r"|(can|could|may|should|shall|must|do|will|would|am|are|if|whether|when) (i|we))\b"
)
MOVING = (
    r"\b(cross\w*|clear|go|going|walk|step|move|moving|proceed|continue|wait|stop\w*|slow\w*"
    r"|com(e|es|ing)|approach\w*|toward\w*|way|obstacles?|obstruct\w*|block(ed|ing)|traffic"
    r"|trip|slip\w*|bump|hit)\b"
)
# What a "no" would send someone into.
HAZARDS = (
    r"\b(road\w*|street|lane|junction|intersection|path\w*|pavement|sidewalk|route|ahead|signal"
    r"|car|bus|buse|truck|lorr(y|ie)|van|taxi|tram|train|vehicle|motor\w*|cyclist|scooter|driver"
    r"|[kc][eu]rb|stair\w*|step|ramp|escalator|edge|drop|gap|\w*hole|ditch|platform|track|pole"
    r"|bollard|barrier|ice|icy|wet|puddle|fire|flame|smoke|gas|stove|hob|oven|hot|sharp|knife|gun|weapon)s?\b"
    r"|\blights? .*\b(green|red|amber|yellow|changed)\b|\b(green|red) (yet|now)\b"
)


class Intent(Enum):
    DESCRIPTION = auto()
    SAFETY = auto()
    READING = auto()
    PEOPLE = auto()
    YES_OR_NO = auto()
    UNKNOWABLE = auto()
    OPEN = auto()


PATTERNS = {
    Intent.DESCRIPTION: r"^\W*$|^(describe( (it|this|the (view|scene|picture|image)))?( now)?"
    r"|what('s| is) (this|here|in front of me)|what (do|can) you see)\W*$",
    Intent.SAFETY: SAFETY,
    Intent.READING: r"^((please|can you|could you) )*read\b|^what .*\b(says?|written|printed)\b",
    Intent.PEOPLE: rf"^((is|are)( there)?|(do|can) you see) {ANYONE}"
    r"( (there|here|around|home))?( (in|at) .*)?\W*$|^who('s| is) (there|here|at .*)\W*$",
    # Only what names a thing. "Is it ...?" and "Is there anything?" could be about anything.
    Intent.YES_OR_NO: r"^(((is|are) there|(do|can) you see) (an?|any|some)|is (this|that|it) an?"
    r"|(is|are|was|were|do|does|did|has|have) (the|this|that|these|those|my|s?he|they))"
    r" \w(?!.* or )",
    Intent.UNKNOWABLE: r"^(is|are|was|were|do|does|did|has|have|any\w*|will)\b(?!.* or )",
}


def intent_of(question: str) -> Intent:
    plain = " ".join(question.lower().replace("\u2019", "'").split())
    intent = next(
        (intent for intent, each in PATTERNS.items() if re.search(each, plain)), Intent.OPEN
    )
    if intent in (Intent.DESCRIPTION, Intent.READING):
        return intent
    describes = re.match(r"(what|which|who|describe|how many)\b", plain)
    risky = re.search(MOVING, plain) or (not describes and re.search(HAZARDS, plain))
    return Intent.SAFETY if risky else intent
