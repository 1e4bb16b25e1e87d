"""Teaches sounds as a user would, and counts what a server then tells in takes that no lesson saw.

Each lesson is 20 minutes of a home, with every question answered rightly. Settings were chosen on
other seeds, and on other classes than those taught here.
"""

import argparse
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from earsight import Client
from earsight_export.bundle.publish import amend
from earsight_export.exporters import taught
from earsight_models.sound.recordings import media_files
from earsight_models.teaching.lesson import WORK, Lesson
from earsight_models.teaching.methods import DEFAULT, METHODS
from earsight_server.media.audio import read_audio
from earsight_server.runtime.bundle import Bundle, default_folder
from tests.support import chimes, household
from tests.support.chimes import Script
from tests.support.running import Server

SLOTS, RARE, REPEATS = 200, 8, 20
FIRST_QUESTIONS, MORE_QUESTIONS, PATIENCE = 20, 10, 6
# Each rare sound, and the classes that are most like it.
NEIGHBOURS = {
    "Keys": ["Dishes", "GlassBreaking"],
    "DoorClapping": ["HandsClapping", "DoorOpening"],
    "HairDryer": ["ElectricalShaver", "Water"],
    "Sneeze": ["Cough", "Laugh"],
}
Takes = Mapping[str, Sequence[np.ndarray]]


class Home(NamedTuple):
    wanted: list[str]
    lesson: Script
    test: Script


def _some(
    takes: Takes, names: Sequence[str], count: int, half: int, rng: np.random.Generator
) -> Iterator[tuple[str, np.ndarray]]:
    """From one half of each class, since neighbouring files are often one recording."""
    halves = [(name, np.array_split(np.arange(len(takes[name])), 2)[half]) for name in names]
    pairs = [(name, takes[name][number]) for name, numbers in halves for number in numbers]
    return (pairs[number] for number in np.resize(rng.permutation(len(pairs)), count))


def chime_home(takes: Takes, seed: int) -> Home:
    """A ding-dong, in a home that has two of its near misses too. The test has new ones as well."""
    rng = np.random.default_rng(seed)
    bell = chimes.ding_dong(rng)
    near = chimes.similar(bell, rng)
    own = [("Doorbell", bell.samples), *((n, near[n].samples) for n in ("another bell", "a ping"))]
    lesson = own * (3 + seed % 6)
    lesson += _some(takes, list(takes), SLOTS - len(lesson), 0, rng)
    test = own[:1] * REPEATS + [(f"{name}, in the lesson", each) for name, each in own[1:]] * 5
    noises = _some(takes, ["Speech", "Water", "Dishes", "Laugh"], REPEATS // 2, 1, rng)
    test += [("Doorbell, over another sound", chimes.over(bell.samples, n)) for _, n in noises]
    test += [(n, c.samples) for _ in range(4) for n, c in chimes.similar(bell, rng).items()]
    test += [("others", each) for _, each in _some(takes, list(takes), REPEATS, 1, rng)]
    return Home(["Doorbell"], Script.shuffled(lesson, rng), Script.shuffled(test, rng))


def real_home(takes: Takes, neighbours: Mapping[str, list[str]], seed: int) -> Home:
    rng = np.random.default_rng(seed)
    near = [name for names in neighbours.values() for name in names]
    rest = [name for name in takes if name not in {*near, *neighbours}]
    lesson = [each for name in neighbours for each in _some(takes, [name], RARE, 0, rng)]
    lesson += _some(takes, near, SLOTS // 2, 0, rng)
    lesson += _some(takes, rest, SLOTS - len(lesson), 0, rng)
    test = [each for name in neighbours for each in _some(takes, [name], 13, 1, rng)]
    for name, own in neighbours.items():
        test += [(f"neighbours of {name}", each) for _, each in _some(takes, own, 13, 1, rng)]
    test += [("others", each) for _, each in _some(takes, rest, REPEATS, 1, rng)]
    return Home(list(neighbours), Script.shuffled(lesson, rng), Script.shuffled(test, rng))


def answered(home: Home, folder: Path, models: Path, rng: np.random.Generator) -> Lesson:
    """Its user asks for more clips until each wanted sound has come up, or patience is lost."""
    household.write(folder / "home.wav", chimes.recording(home.lesson.sounds, rng))
    bundle = Bundle.open(models)
    lesson = Lesson(folder, folder / WORK, METHODS[DEFAULT], bundle, FIRST_QUESTIONS, 0)
    home.lesson.answer(lesson, home.wanted)
    for _ in range(PATIENCE):
        if len(lesson.answer_file.labels) < len(home.wanted):
            lesson.ask_more(MORE_QUESTIONS)
            home.lesson.answer(lesson, home.wanted)
    return lesson


def results(home: Home, folder: Path, models: Path) -> Iterator[tuple[str, bool]]:
    """For each sound of the test: its kind, and whether a taught sound was told. A sound's repeats
    and neighbours count only under its own name."""
    rng = np.random.default_rng(0)
    lesson = answered(home, folder / "home", models, rng)
    recogniser, accuracies = lesson.learn()
    print(f"{len(lesson.answers)} answers.", *(f"{each.label}. {each}" for each in accuracies))
    own = shutil.copytree(models, folder / "bundle")
    amend(own, lambda to, m: taught.add_taught(m, taught.export_taught(to, lesson, recogniser)))
    with Server(own) as server, Client(server.address) as client:
        told = chimes.told(client, home.test.sounds, home.wanted, rng)
    for name, labels in zip(home.test.names, told, strict=True):
        sound = name.partition(",")[0].removeprefix("neighbours of ")
        yield name, sound in labels if sound in home.wanted else bool(labels)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--household", type=Path, required=True, metavar="DIR", help="has a folder for each class")
    add("--models", type=Path, default=default_folder(), metavar="DIR")
    add("--chimes", type=int, default=5, metavar="N", help="homes with a doorbell")
    add("--real", type=int, default=2, metavar="N", help="homes with rare real sounds")
    args = parser.parse_args()
    classes = sorted(path for path in args.household.iterdir() if path.is_dir())
    takes = {c.name: [read_audio(p, chimes.LONGEST) for p in media_files(c)] for c in classes}
    homes = {
        "Chimes": [chime_home(takes, seed) for seed in range(args.chimes)],
        "Real sounds": [real_home(takes, NEIGHBOURS, seed) for seed in range(args.real)],
    }
    for title, own in homes.items():
        found = defaultdict(list)
        for home in own:
            with tempfile.TemporaryDirectory() as scratch:
                for name, told in results(home, Path(scratch), args.models):
                    found[name].append(told)
        for name, each in sorted(found.items()):
            print(f"{title}: {name}: {sum(each)} of {len(each)} told")


if __name__ == "__main__":
    main()
