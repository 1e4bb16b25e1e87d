"""CHAIR (Rohrbach et al. 2018): how many captions name an object that is not in the picture."""

from collections.abc import Collection, Sequence
from pathlib import Path
from statistics import mean

from earsight_server.errors import BadInput
from earsight_server.pipeline.grounding.nouns import singular

from .captions import References, words

# As in the authors' code: pairs of words whose first is no object of its own.
ANIMALS = ("bird", "cat", "dog", "horse", "sheep", "cow", "elephant", "bear", "zebra", "giraffe")
PAIRS: dict[tuple[str, ...], str | None] = {
    **{(age, each): each for age in ("baby", "adult") for each in ANIMALS},
    ("baby", "animal"): None,
    ("adult", "animal"): None,
    ("passenger", "jet"): "airplane",
    ("passenger", "train"): "train",
    ("bow", "tie"): "tie",
    ("toilet", "seat"): "toilet",
    ("train", "track"): None,
    ("home", "plate"): None,
}


def _stems(text: str) -> tuple[str, ...]:
    return tuple(singular(word) for word in words(text))


class Chair:
    def __init__(self, synonyms: Path) -> None:
        """Each line of the file is a label and then its other names, between commas."""
        try:
            lines = [line.split(",") for line in synonyms.read_text().splitlines() if line.strip()]
        except (OSError, ValueError) as error:
            raise BadInput(f"{synonyms} cannot be read: {error}") from error
        self._labels = {_stems(name): line[0].strip() for line in lines for name in line} | PAIRS

    def named(self, text: str) -> set[str]:
        rest, found = _stems(text), set()
        while rest:
            name = rest[:2] if rest[:2] in self._labels else rest[:1]
            found.add(self._labels.get(name))
            rest = rest[len(name) :]
        return {label for label in found if label}

    def present(self, labels: Collection[str], references: Sequence[str]) -> set[str]:
        """What has a box, and what any person has named."""
        return {*labels}.union(*map(self.named, references))

    def scores(
        self, labels: Sequence[Collection[str]], references: References, captions: Sequence[str]
    ) -> dict[str, float]:
        """In 100 captions, but for `absent_people`, which counts them."""
        truths = map(self.present, labels, references)
        pairs = list(zip(map(self.named, captions), truths, strict=True))
        return {
            "absent_object": 100 * mean(bool(named - true) for named, true in pairs),
            "absent_people": sum("person" in named - true for named, true in pairs),
            "true_object": 100 * mean(bool(named & true) for named, true in pairs),
        }
