"""Asks the two witnesses about one picture, and remembers what they said."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from earsight_server.config.grounding_tuning import GroundingTuning
from earsight_server.inference.detector import Detection, Detections, Detector
from earsight_server.inference.image_text import ImageText
from earsight_server.media.box import WHOLE, Box
from earsight_server.media.picture import Picture
from earsight_server.runtime.engine import Engine
from earsight_server.runtime.runner import Charge
from earsight_server.runtime.scheduler import Priority

from .nouns import Noun, read_noun
from .opinion import Opinion
from .vocabulary import FAINT, PERSON, VOCABULARY, prompt
from .weighing import Verdict, countable, weigh_box, weigh_part

WITNESS_ROLES = ("detector", "image_text")
# They overlap, so that a thing on a border is whole in one.
THIRDS = (Box(0, 0, 0.45, 1), Box(0.275, 0, 0.725, 1), Box(0.55, 0, 1, 1))


@dataclass(frozen=True)
class Finding:
    noun: Noun
    verdict: Verdict
    objects: tuple[Detection, ...] = ()  # The surest first. A thing can be present without a box.
    place: Box | None = None  # Where it is or may be: an object's box, or a third of the view.
    maybe_more: bool = False  # Whether the objects may well be too few.


class Evidence:
    """For one thread. A model runs only when it is needed, and then once for a picture or a crop.
    Any method may raise `MissingModel`."""

    def __init__(
        self,
        engine: Engine,
        picture: Picture,
        priority: Priority,
        charge: Charge | None = None,
        tuning: GroundingTuning = GroundingTuning(),  # noqa: B008 (it is frozen)
        detections: Detections | None = None,
    ) -> None:
        self._engine, self._picture, self._tuning = engine, picture, tuning
        self._priority, self._charge, self._given = priority, charge, detections
        self._seen: dict[Box, np.ndarray] = {}

    @cached_property
    def detections(self) -> Detections:
        detector = self._engine.model(Detector)
        return self._given or detector.detect(self._picture, self._priority, self._charge)

    def name(self, box: Box, also: Sequence[str] = ()) -> Opinion:
        """A second opinion on a box, among the vocabulary's names and these."""
        return self.opinions([self._with_margin(box)], also)[0]

    def opinions(self, crops: Sequence[Box], also: Sequence[str] = ()) -> list[Opinion]:
        """On parts of the view, just as they are given."""
        return self._opinions(crops, {name: prompt(name) for name in (*VOCABULARY, *also)})

    def among(self, prompts: Mapping[str, str]) -> Opinion:
        """On the whole view, among other names than the vocabulary's. It is empty unless the
        bundle stores all their texts, since reading hundreds would take seconds."""
        is_stored = all(map(self._engine.model(ImageText).knows, prompts.values()))
        return self._opinions([WHOLE], prompts)[0] if is_stored else Opinion({})

    def vectors(self, crops: Sequence[Box]) -> np.ndarray:
        if new := [box for box in dict.fromkeys(crops) if box not in self._seen]:
            model = self._engine.model(ImageText)
            seen = model.see(self._picture.crops(new, model.size), self._priority, self._charge)
            self._seen.update(zip(new, seen, strict=True))
        return np.array([self._seen[box] for box in crops])

    def find(self, phrase: str) -> Finding:
        noun, tuning = read_noun(phrase), self._tuning
        if not noun.labels:
            limits = tuning.faint_prominence if noun.name in FAINT else tuning.part_prominence
            return self._in_thirds(noun, limits)
        candidates = self.detections.found(tuning.candidate, noun.labels)
        boxed = (self._of_label if noun.exact else self._of_kind)(noun, candidates)
        # The detector seldom misses a person, and other things whenever the view is unusual.
        if boxed.verdict == Verdict.PRESENT or noun.labels == {PERSON}:
            return boxed
        unboxed = self._in_thirds(noun, tuning.missed_prominence)
        if boxed.verdict == Verdict.ABSENT:
            return unboxed
        return (
            replace(boxed, verdict=Verdict.PRESENT) if unboxed.verdict == Verdict.PRESENT else boxed
        )

    def _opinions(self, crops: Sequence[Box], prompts: Mapping[str, str]) -> list[Opinion]:
        model = self._engine.model(ImageText)
        logits = model.logits(self.vectors(crops), model.read([*prompts.values()], self._priority))
        return [Opinion(dict(zip(prompts, row, strict=True))) for row in logits.tolist()]

    def _of_label(self, noun: Noun, candidates: list[Detection]) -> Finding:
        """Once one box is borne out, the detector is believed about the rest."""
        tuning, finding = self._tuning, Finding(noun, Verdict.ABSENT)
        for rank, each in enumerate(candidates[: tuning.second_opinions]):
            is_sure = each.label == PERSON and each.score >= tuning.sure_person
            verdict = Verdict.PRESENT if is_sure else self._weigh(noun, each)
            if verdict == Verdict.PRESENT:
                objects = dict.fromkeys([each, *countable(candidates[rank:], tuning)])
                # Where the detector all but missed this one, it may have missed others.
                maybe_more = each.label != PERSON and each.score < tuning.counted
                return Finding(noun, verdict, tuple(objects), each.box, maybe_more)
            if verdict == Verdict.UNSURE and not finding.place:
                finding = Finding(noun, verdict, place=each.box)
        return finding

    def _of_kind(self, noun: Noun, candidates: list[Detection]) -> Finding:
        """Only a second opinion tells a red car from another, so each box needs one."""
        boxes = countable(candidates, self._tuning) or candidates[:1]
        verdicts = {each: self._weigh(noun, each) for each in boxes[: self._tuning.kind_opinions]}
        objects = tuple(each for each in verdicts if verdicts[each] == Verdict.PRESENT)
        doubted = [each.box for each in verdicts if verdicts[each] == Verdict.UNSURE]
        maybe_more = bool(doubted) or len(verdicts) < len(boxes)
        if objects:
            return Finding(noun, Verdict.PRESENT, objects, objects[0].box, maybe_more)
        verdict = Verdict.UNSURE if maybe_more else Verdict.ABSENT
        return Finding(noun, verdict, place=next(iter(doubted), None))

    def _weigh(self, noun: Noun, seen: Detection) -> Verdict:
        return weigh_box(noun, seen, self.name(seen.box, [*noun.labels, *noun.names]), self._tuning)

    def _in_thirds(self, noun: Noun, limits: tuple[float, float]) -> Finding:
        level, third = max(zip(self._levels(noun, THIRDS), THIRDS, strict=True))
        verdict = Verdict.of(level, limits)
        if verdict == Verdict.ABSENT:
            return Finding(noun, verdict)
        if verdict == Verdict.UNSURE:  # The thirds may have cut it.
            [whole] = self._levels(noun, [WHOLE])
            verdict = Verdict.PRESENT if whole >= limits[1] + self._tuning.whole_bar else verdict
        return Finding(noun, verdict, place=third)

    def _levels(self, noun: Noun, parts: Sequence[Box]) -> list[float]:
        return [weigh_part(noun, o) for o in self.opinions(parts, [*noun.labels, *noun.names])]

    def _with_margin(self, box: Box) -> Box:
        """The model knows a thing better among its surroundings, and when it is not stretched."""
        (width, height), tuning = self._picture.size, self._tuning
        across, down = tuning.margin * box.width * width, tuning.margin * box.height * height
        least = max(math.sqrt(across * down), tuning.least_crop * min(width, height))
        return box.around(max(across, least) / width, max(down, least) / height)
