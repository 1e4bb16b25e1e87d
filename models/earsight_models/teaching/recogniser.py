"""What a lesson's answers teach, and how well each sound is then known."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

import torch
from scipy.stats import binomtest
from torch import Tensor, nn

from .classifier import NONE
from .methods import Pool
from .neighbours import ENOUGH, Neighbours
from .selection import Answers
from .tunes import TuneCheck, repeated

THRESHOLD = 0.5
STEEPNESS = 3.0  # From a decision to a score.
# A machine's boundary lies at 0, halfway between its margins, and misses new takes of a sound
# that varies. It is moved towards -1 by the answers' spread, or farther where a tune is checked.
LENIENCY_PER_SPREAD, MAX_LENIENCY, TUNE_LENIENCY = 1.3, 0.4, 0.7
MAX_FOLDS = 10


class Recogniser(nn.Module):
    """Scores each sound by its classifier, and a chime by its tune too, whichever is lower."""

    leniency: Tensor

    def __init__(self, pool: Pool, answers: Answers, held: Collection[int] = ()) -> None:
        """It learns nothing from the `held` clips."""
        super().__init__()
        answers = {clip: "" if clip in held else label for clip, label in answers.items()}
        neighbours = Neighbours(pool.points, answers)
        self._pool, self.scaler = pool, pool.scaler
        self.classifier = pool.classifier(neighbours.labels(), answers)
        self.labels = self.classifier.labels
        clusters = [neighbours.clusters[label] for label in self.labels]
        tunes = [repeated(torch.from_numpy(pool.tunes[each.answers])) for each in clusters]
        self.check = TuneCheck(tunes) if any(map(len, tunes)) else None
        leniency = [
            TUNE_LENIENCY if len(own) else min(LENIENCY_PER_SPREAD * cluster.spread, MAX_LENIENCY)
            for cluster, own in zip(clusters, tunes, strict=True)
        ]
        self.register_buffer("leniency", torch.tensor(leniency))

    def forward(self, features: Tensor, tunes: Tensor | None) -> Tensor:
        decisions = self.classifier(self.scaler(features))
        scores = torch.sigmoid(STEEPNESS * (decisions + self.leniency))
        return torch.minimum(scores, self.check(tunes)) if self.check else scores

    def told(self, clip: int) -> set[str]:
        """The sounds that most of a clip's views would be told as."""
        views, tune = self._pool.views[clip], self._pool.tunes[clip]
        scores = self(torch.from_numpy(views), torch.from_numpy(tune)[None]).median(0).values
        return {n for n, score in zip(self.labels, scores, strict=True) if score >= THRESHOLD}


class Accuracy(NamedTuple):
    """One sound's results on answers that were held out."""

    label: str
    heard: int
    repeats: int
    mistaken: int  # Other clips that were told as it.
    others: int

    def __str__(self) -> str:
        advice = "Add recordings that hold it."
        if self.repeats == 1:
            return f"Not tested, since it has only one answer. {advice}"
        low, high = binomtest(self.heard, self.repeats).proportion_ci(0.9, "wilson")
        return (
            f"Expected accuracy: {self.heard / self.repeats:.0%}, likely {low:.0%} to {high:.0%}. "
            f"Heard {self.heard} of its {self.repeats} clips, "
            f"and wrongly in {self.mistaken} of {self.others} others."
        ) + f" That is too few to be sure. {advice}" * (self.repeats < ENOUGH)


def accuracies(pool: Pool, answers: Answers) -> Iterator[Accuracy]:
    """Holds out a tenth of each sound's answers at a time."""
    labelled = sorted((clip for clip in answers if answers[clip]), key=answers.__getitem__)
    told: dict[int, set[str]] = {}
    for fold in range(min(MAX_FOLDS, len(labelled))):
        held = set(labelled[fold::MAX_FOLDS])
        partial = Recogniser(pool, answers, held)
        told |= {clip: partial.told(clip) for clip in held}
    for label in sorted({answers[clip] for clip in labelled} - {NONE}):
        own = [label in told[clip] for clip in labelled if answers[clip] == label]
        rest = [label in told[clip] for clip in labelled if answers[clip] != label]
        yield Accuracy(label, sum(own), len(own), sum(rest), len(rest))
