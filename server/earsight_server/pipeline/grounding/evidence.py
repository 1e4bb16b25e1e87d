"""Asks the two witnesses about one picture, and remembers what they said."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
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
from .vocabulary import VOCABULARY, prompt

THIRDS = (Box(0, 0, 0.45, 1), Box(0.275, 0, 0.725, 1), Box(0.55, 0, 1, 1))


class Verdict(Enum):
    PRESENT = "present"
    ABSENT = "absent"
    UNSURE = "unsure"


@dataclass(frozen=True)
class Finding:
    noun: Noun
    verdict: Verdict
    objects: tuple[Detection, ...] = ()  # The surest first. A thing can be present without a box.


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
        model, names = self._engine.model(ImageText), [*dict.fromkeys([*VOCABULARY, *also])]
        read = model.read([prompt(name) for name in names], self._priority)
        logits = model.logits(self.vectors(crops), read)
        return [Opinion(dict(zip(names, row, strict=True))) for row in logits.tolist()]

    def vectors(self, crops: Sequence[Box]) -> np.ndarray:
        if new := [box for box in dict.fromkeys(crops) if box not in self._seen]:
            model = self._engine.model(ImageText)
            seen = model.see(self._picture.crops(new, model.size), self._priority, self._charge)
            self._seen.update(zip(new, seen, strict=True))
        return np.array([self._seen[box] for box in crops])

    def find(self, phrase: str) -> Finding:
        noun, tuning = read_noun(phrase), self._tuning
        own = [*noun.labels] if noun.exact else [noun.name]
        if noun.labels:
            candidates = self.detections.found(tuning.candidate, noun.labels)
            for each in candidates[: tuning.second_opinions]:
                sure = noun.exact and each.score >= tuning.sure
                needed = tuning.denies_beyond if sure else tuning.agrees_within
                if self.name(each.box, own).lead(own) >= -needed:
                    others = [c for c in candidates if noun.exact and c.score >= tuning.sure]
                    return Finding(noun, Verdict.PRESENT, (*dict.fromkeys([each, *others]),))
            return Finding(noun, Verdict.UNSURE if candidates else Verdict.ABSENT)
        lead = max(each.lead(own) for each in self.opinions([WHOLE, *THIRDS], own))
        if lead >= -tuning.present_within:
            return Finding(noun, Verdict.PRESENT)
        return Finding(noun, Verdict.ABSENT if lead < -tuning.absent_beyond else Verdict.UNSURE)

    def _with_margin(self, box: Box) -> Box:
        """The model knows a thing better among its surroundings, and when it is not stretched."""
        (width, height), tuning = self._picture.size, self._tuning
        across, down = tuning.margin * box.width * width, tuning.margin * box.height * height
        least = max(math.sqrt(across * down), tuning.least_crop * min(width, height))
        return box.around(max(across, least) / width, max(down, least) / height)
