"""Questions about photographs, with the answers that their labels give."""

import json
import random
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import permutations
from pathlib import Path
from typing import Any, NamedTuple

from earsight_server.errors import BadInput
from earsight_server.media.box import Box
from earsight_server.pipeline.grounding.sides import side_of

MOST_PEOPLE = 5
HALVES = ("tune", "report")
# What a walker would ask for, by the set's own label. The rest are specialists' terms.
WALKING_NOUNS = {
    "Person": "person", "Car": "car", "Bus": "bus", "Bicycle": "bicycle", "Dog": "dog",
    "Motorcycle": "motorcycle", "Bench": "bench", "Traffic Signals": "traffic light",
    "Fire hydrant": "fire hydrant", "Stairs": "stairs", "Curb": "curb", "Pole": "pole",
    "Crosswalk": "crosswalk", "Tree": "tree", "Building": "building", "Fence": "fence",
    "Gate": "gate", "Railing": "railing", "Lamp Post": "lamp post", "Trash bins": "trash bin",
    "Sidewalk": "sidewalk", "Bus Stop": "bus stop", "Elevator": "elevator", "Puddle": "puddle",
    "Escalator": "escalator", "White Cane": "white cane", "Wheelchair": "wheelchair",
}  # fmt: skip


class Photo(NamedTuple):
    path: Path
    objects: list[tuple[str, Box]]


class Question(NamedTuple):
    path: Path
    noun: str
    truth: str  # "yes", "no", a number or a side.
    group: str  # Scores are also given for each.

    @property
    def half(self) -> str:
        """The stills of one video all lie in one."""
        return HALVES[zlib.crc32(self.path.name.partition("-segment")[0].encode()) % 2]


def read_photos(index: Path) -> list[Photo]:
    """Only those of val2017, since the detector has learnt the rest."""
    return [
        Photo(index.parent / row["file"], [(n, _box(*rest)) for n, *rest in row["boxes"]])
        for row in _rows(index, "boxes")
        if row.get("coco_split") != "train2017"
    ]


def presence(photos: Sequence[Photo], least_area: float) -> Iterator[Question]:
    """Of each photograph: one thing that it holds, and the absent thing that is most often found
    beside what it holds, as in POPE's adversarial setting (Li et al. 2023)."""
    kinds = [sorted({name for name, _ in photo.objects}) for photo in photos]
    together = Counter(pair for names in kinds for pair in permutations(names, 2))
    every = sorted({name for names in kinds for name in names})
    for photo, held in zip(photos, kinds, strict=True):
        large = sorted({name for name, box in photo.objects if box.area >= least_area})
        if large and (absent := [name for name in every if name not in held]):
            yield Question(photo.path, _any_of(large, photo), "yes", "present")
            likeliest = max(absent, key=lambda name: sum(together[name, each] for each in held))
            yield Question(photo.path, likeliest, "no", "absent")


def counts(photos: Sequence[Photo], least_area: float) -> Iterator[Question]:
    for photo in photos:
        people = [box for name, box in photo.objects if name == "person"]
        if len(people) <= MOST_PEOPLE and all(box.area >= least_area for box in people):
            yield Question(photo.path, "person", str(len(people)), "some" if people else "none")


def sides(photos: Sequence[Photo], least_area: float) -> Iterator[Question]:
    """Of each thing that is the only one of its kind, and is not straight ahead."""
    for photo in photos:
        numbers = Counter(name for name, _ in photo.objects)
        for name, box in photo.objects:
            if numbers[name] == 1 and box.area >= least_area and (side := side_of(box)) != "ahead":
                yield Question(photo.path, name, side.value, side.value)


def walking(index: Path) -> Iterator[Question]:
    for row in _rows(index, "present"):
        for label, noun in WALKING_NOUNS.items():
            if label in row["present"] + row.get("absent", []):
                truth = "yes" if label in row["present"] else "no"
                yield Question(index.parent / row["file"], noun, truth, f"{noun}: {truth}")


def _rows(index: Path, key: str) -> list[dict[str, Any]]:
    try:
        rows = [json.loads(line) for line in index.read_text("utf-8").splitlines() if line.strip()]
    except ValueError as error:
        raise BadInput(f"{index} does not have JSON on each line: {error}") from error
    if not all(isinstance(row, dict) and {"file", key} <= row.keys() for row in rows):
        raise BadInput(f"each line of {index} needs `file` and `{key}`")
    return rows


def _any_of(names: Sequence[str], photo: Photo) -> str:
    return random.Random(photo.path.name).choice(names)


def _box(x: float, y: float, width: float, height: float) -> Box:
    return Box(x - width / 2, y - height / 2, x + width / 2, y + height / 2)
