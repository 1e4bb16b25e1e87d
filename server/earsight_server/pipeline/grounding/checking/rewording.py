"""Tells a caption that is news from one that only words the same view anew. Plain policy."""

import re

from earsight_server.pipeline.grounding.nouns import singular
from earsight_server.pipeline.grounding.opinion import Opinion

JOINERS = {"a", "an", "the", "and", "with"}


def is_rewording(
    texts: tuple[str, str], views: tuple[Opinion, Opinion], most_change: float
) -> bool:
    """A captioner may name a thing in one look and not in the next. That is no news if the thing
    shows as well in both. Any other change of words is."""
    old, new = (set(re.findall(r"\w+", text.lower())) - JOINERS for text in texts)
    if not (old < new or new < old):
        return False
    before, now = (view.logits for view in views)
    things = [singular(word) for word in old ^ new]
    return all(
        each in before.keys() & now and abs(now[each] - before[each]) <= most_change
        for each in things
    )
