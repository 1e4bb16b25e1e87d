"""Names a thing from the detector's label and the image-text model's opinion. Plain policy."""

from collections.abc import Sequence
from typing import NamedTuple

from earsight_server.config.object_tuning import ObjectTuning
from earsight_server.inference.detector import Detection
from earsight_server.pipeline.grounding.nouns import read_noun
from earsight_server.pipeline.grounding.opinion import Opinion
from earsight_server.pipeline.grounding.vocabulary import VOCABULARY, names

from .labels import ANIMAL, KINDS, MOVERS, OTHER, PARCEL, PERSON, VEHICLE, kind_of_label

# These may be pushed about, or uncovered, but they do not arrive.
SEATS_AND_TABLES = names("chair, couch, bed, dining table, bench")
FURNITURE = SEATS_AND_TABLES + names("""toilet, tv, potted plant, sink, oven, microwave,
    refrigerator, clock, pillow, traffic light, fire hydrant, stop sign, parking meter""")
# The image-text model sees these in railings and in the sky, so the detector must see them too.
NEVER_ALONE = ("boat", "train", "airplane")
ROAD_VEHICLES = set(KINDS[VEHICLE]).difference(NEVER_ALONE)
# The models often disagree on these, and a label should not hang on that.
TOLD_AS = {"van": "car", "scooter": "motorcycle"} | dict.fromkeys(KINDS[PARCEL], PARCEL)


class Name(NamedTuple):
    label: str
    score: float

    @property
    def kind(self) -> str:
        return kind_of_label(self.label)


class Namer:
    def __init__(self, chosen: Sequence[str], tuning: ObjectTuning) -> None:
        self._tuning = tuning
        general = {*KINDS, *KINDS[PARCEL], OTHER}
        nouns = [read_noun(each) for each in chosen if each not in general]
        # The chosen labels that only the image-text model can tell.
        self.own_words = [noun.name for noun in nouns if not noun.exact]
        self._chosen_things = {label for noun in nouns if noun.exact for label in noun.labels}

    def moving(self, seen: Detection, opinion: Opinion, has_travelled: bool) -> Name | None:
        """If it has travelled, the opinion can name what the detector has missed or mistaken."""
        name = self._mover(seen, self._general(opinion, has_travelled), has_travelled)
        return self._in_own_words(name, opinion) if name or has_travelled else None

    def resting(self, seen: Detection, opinion: Opinion, has_gained_detail: bool) -> Name | None:
        general, tuning = self._general(opinion), self._tuning
        if name := self._in_own_words(self._mover(seen, general, alone=True), opinion):
            return name
        best = general.name
        if best in self._chosen_things:
            return Name(best, general.chance([best]))
        if general.is_scenery or best in FURNITURE or kind_of_label(best) in MOVERS:
            return None
        if (chance := general.chance(KINDS[PARCEL])) >= tuning.sure_alone:
            return Name(PARCEL, chance)
        if not has_gained_detail or seen.label in FURNITURE:
            return None
        chance = general.chance([best])
        is_named = chance >= (tuning.agrees if best == seen.label else tuning.sure_alone)
        return Name(TOLD_AS.get(best, best) if is_named else OTHER, chance)

    def bears_out(self, name: Name, opinion: Opinion) -> bool:
        """Whether a mover that the detector no longer knows is still in its box."""
        meant = [each for each in (name.label, *KINDS[name.kind]) if each in opinion.logits]
        return opinion.lead(meant) >= -self._tuning.gone_beyond

    def _general(self, opinion: Opinion, has_travelled: bool = False) -> Opinion:
        """Without the chosen words. What goes about by itself is likelier a car than a phone."""
        bonus = self._tuning.vehicle_odds * has_travelled
        return Opinion({n: opinion.logits[n] + bonus * (n in ROAD_VEHICLES) for n in VOCABULARY})

    def _mover(self, seen: Detection, opinion: Opinion, alone: bool) -> Name | None:
        tuning = self._tuning
        if seen.label == PERSON:
            # A person's crop often fits their coat or their chair better, so only a denial counts.
            is_sure = seen.score >= tuning.sure_person
            allowed = tuning.person_denied_beyond if is_sure else tuning.fits_within
            if opinion.lead([PERSON]) >= -allowed:
                return Name(PERSON, seen.score)
        for kind in (VEHICLE, ANIMAL):
            chance, best = (
                opinion.chance(KINDS[kind]),
                max(KINDS[kind], key=opinion.logits.__getitem__),
            )
            if seen.label in KINDS[kind] and chance >= tuning.agrees:
                fits = opinion.logits[best] - opinion.logits[seen.label] <= 2 * tuning.fits_within
                return Name(seen.label if fits else TOLD_AS.get(best, best), seen.score)
            chance = opinion.chance(set(KINDS[kind]).difference(NEVER_ALONE))
            if alone and best not in NEVER_ALONE and chance >= tuning.sure_alone:
                return Name(TOLD_AS.get(best, best), chance)
        return None

    def _in_own_words(self, name: Name | None, opinion: Opinion) -> Name | None:
        """A "red car" must be a car, and fit about as well as "car" does."""
        kind = name.kind if name else OTHER
        words = [each for each in self.own_words if kind_of_label(each) in (kind, OTHER)]
        if not words:
            return name
        best = max(words, key=opinion.logits.__getitem__)
        is_subkind = name and kind_of_label(best) == kind
        rivals = KINDS[kind] if is_subkind else VOCABULARY
        if (
            opinion.logits[best]
            < max(map(opinion.logits.__getitem__, rivals)) - self._tuning.fits_within
        ):
            return name
        if name and is_subkind:
            return Name(best, name.score)
        return name if kind == PERSON else Name(best, opinion.chance([best]))
