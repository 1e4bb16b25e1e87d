"""Finds the thing that a question asks about. Plain policy."""

import re
from functools import cache
from itertools import dropwhile

from .intents import EXAMPLES, Intent, plain_words

ANYONE = re.compile(r"\b((any|some|every|no)(one|body)|who|alone)\b|\bempty$")
# The name comes after the first of these, unless that begins a place.
UP_TO_NAME = re.compile(
    r".*?(?<!\bin )(?<!\bon )(?<!\bat )(?<!\bby )(?<!\bnear )"
    r"\b(an?|the(?! number)|my|our|your|his|her|their|any|some|many"
    r"|number of|count of) (?!sign of|count)"
)
AFTER_NAME = re.compile(
    r" (in|on|at|near(by)?|by|around|behind|under|that|which|for|to|is|are|do|can"
    r"|have|here|there|now"
    r"|please|anywhere|visible|present|free|gone"
    r"|comes?|arrive[sd]|appears?|(shows|turns) up)\b.*"
)


def target_of(question: str, intent: Intent) -> str:
    """Such as "red bag". It is empty if the question names nothing."""
    plain = plain_words(question)
    if intent != Intent.HEARD and ANYONE.search(plain):
        return "person"
    if opening := UP_TO_NAME.match(plain):
        words = plain[opening.end() :].split()
    else:
        words = list(dropwhile(_frame(intent).__contains__, plain.split()))
    name = AFTER_NAME.sub("", " ".join(words))
    return name.rpartition(" ")[2] if intent == Intent.INGREDIENT else name


@cache
def _frame(intent: Intent) -> set[str]:
    """The words that come before the name in the examples."""
    openings = (each.partition("{}")[0] for each in EXAMPLES[intent] if "{}" in each)
    return {"what", "please", *(word for each in openings for word in plain_words(each).split())}
