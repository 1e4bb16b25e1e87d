"""Which objects are asked for, and which labels count as which. Plain policy."""

from collections.abc import Sequence
from functools import lru_cache

from earsight_server.errors import BadInput
from earsight_server.pipeline.grounding.nouns import read_noun
from earsight_server.pipeline.grounding.vocabulary import ANIMALS, VEHICLES, names

PERSON, VEHICLE, ANIMAL, PARCEL = "person", "vehicle", "animal", "parcel"
OTHER = "object"  # As a choice, whatever is put down. As a label, such a thing without a name.
DEFAULT_LABELS = (PERSON, VEHICLE, ANIMAL, PARCEL, OTHER)
MAX_LABELS, MAX_LABEL_LENGTH = 32, 60

# The names that the models have for each kind.
KINDS = {
    PERSON: (PERSON,),
    VEHICLE: (*VEHICLES, "van", "scooter"),
    ANIMAL: (*ANIMALS, *names("fox, deer, squirrel, rabbit, raccoon")),
    PARCEL: names("parcel, cardboard box, envelope, package, box"),
}
MOVERS = (PERSON, VEHICLE, ANIMAL)


def checked_labels(given: Sequence[str]) -> tuple[str, ...]:
    """Each once, in the singular and in lower case."""
    if len(given) > MAX_LABELS or any(len(each) > MAX_LABEL_LENGTH for each in given):
        raise BadInput(f"there may be {MAX_LABELS} objects, of {MAX_LABEL_LENGTH} characters each")
    labels = tuple(dict.fromkeys(read_noun(each).name for each in given))
    if "" in labels:
        raise BadInput('an object needs a name, such as "person" or "delivery van"')
    return labels


def chosen_labels(given: Sequence[str]) -> tuple[str, ...]:
    return checked_labels(given) or DEFAULT_LABELS


@lru_cache(1024)
def kind_of_label(label: str) -> str:
    meant = {label, *read_noun(label).labels}
    return next((kind for kind, own in KINDS.items() if meant.intersection(own)), OTHER)


@lru_cache(1024)
def counts_as(label: str, chosen: str) -> bool:
    """A "red car" counts as that, as a "car" and as a "vehicle"."""
    kind, general = kind_of_label(label), read_noun(chosen)
    if chosen in (label, kind):
        return True
    if chosen in KINDS[PARCEL]:
        return kind == PARCEL
    own = read_noun(label).labels
    return general.exact and bool(own) and own <= general.labels
