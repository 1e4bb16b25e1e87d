"""What the image-text model makes of one crop."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from statistics import median

import numpy as np

from .vocabulary import BACKGROUNDS, FIXTURES


@dataclass(frozen=True)
class Opinion:
    logits: Mapping[str, float]  # The log odds of each name. Only their differences mean much.

    @property
    def name(self) -> str:
        """The one that fits best."""
        return max(self.logits, key=self.logits.__getitem__)

    @property
    def is_scenery(self) -> bool:
        """Whether the crop shows nothing that could come or go."""
        return self.name in BACKGROUNDS or self.name in FIXTURES

    def chance(self, names: Collection[str]) -> float:
        """That it is one of these, if it is any of all the names."""
        odds = np.exp(np.array([*self.logits.values()]) - self.logits[self.name])
        return float(odds[[name in names for name in self.logits]].sum() / odds.sum())

    def lead(self, names: Collection[str]) -> float:
        """By how much the best of these beats the best of the rest. Negative if it is beaten."""
        others = (logit for name, logit in self.logits.items() if name not in names)
        return max(self.logits[name] for name in names) - max(others)

    def rank(self, names: Collection[str]) -> int:
        """The place of the best of these among all names, from 1. A tie counts against it."""
        best = max(self.logits[name] for name in names)
        return 1 + sum(logit >= best for name, logit in self.logits.items() if name not in names)

    def prominence(self, names: Collection[str]) -> float:
        """By how much the best of these beats the median name. Unlike a lead, it hardly falls when
        the crop shows other things too."""
        return max(self.logits[name] for name in names) - median(self.logits.values())
