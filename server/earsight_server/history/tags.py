"""Tags put each thing that events are chosen by into the full-text index, as one word."""

from functools import lru_cache
from hashlib import blake2b

from earsight_server.events.kinds import Event, is_danger, is_retracted, kind_of, words_of


@lru_cache(4096)
def tag(facet: str, value: str = "") -> str:
    """In digits, which the index neither splits nor stems."""
    return str(int.from_bytes(blake2b(f"{facet}:{value}".encode(), digest_size=7).digest()))


def phrase_tag(kind: str, words: str) -> str:
    return tag(f"{kind} words", words)


DANGER = tag("danger")


def tags_of(camera: str, event: Event) -> str:
    """What was retracted has none, and so is never chosen."""
    if is_retracted(event):
        return ""
    kind = kind_of(event).name
    tags = [tag("camera", camera), tag("kind", kind), phrase_tag(kind, words_of(event))]
    tags += [tag("zone", each) for each in getattr(event, "zones", ())]
    return " ".join(tags + [DANGER] * is_danger(event))
