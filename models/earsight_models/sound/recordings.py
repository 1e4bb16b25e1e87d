"""Reads the recordings that the sound models learn from, and are scored on."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from earsight_models.data.table import Table
from earsight_server.errors import BadInput
from earsight_server.media.audio import read_audio

from .synthesis import MAKERS

ESC10_LABELS = {
    "dog": "Dog",
    "rooster": "Rooster",
    "rain": "Rain",
    "sea_waves": "Sea waves",
    "crackling_fire": "Crackling fire",
    "crying_baby": "Crying baby",
    "sneezing": "Sneeze",
    "clock_tick": "Clock tick",
    "helicopter": "Helicopter",
    "chainsaw": "Chainsaw",
}
HOUSEHOLD_LABELS = {
    "BabyCry": "Crying baby",
    "DoorClapping": "Door",
    "DoorOpening": "Door",
    "ElectricalShaver": "Shaver",
    "FemaleCry": "Crying",
    "FemaleScream": "Scream",
    "GlassBreaking": "Breaking glass",
    "HairDryer": "Hair dryer",
    "HandsClapping": "Clapping",
    "Keyboard": "Typing",
    "Laugh": "Laughter",
    "MaleScream": "Scream",
    "Water": "Running water",
}  # Its other folders are named as their labels are.
HOUSEHOLD_FOLDS = 5
UNLABELLED = "other"
FOLDER_LABELS = {"speech": "Speech", "music": "Music", "other": UNLABELLED}
MAY_PASS_FOR = dict.fromkeys(["melody", "chords", "Doorbell", "Telephone"], ("Music",))
MAY_PASS_FOR |= {"chirps": ("Bird",), "tone": ("Beep",)}
NOT_MEDIA = {".csv", ".db", ".ini", ".json", ".md", ".pdf", ".tsv", ".txt", ".xlsx", ".jpg", ".png"}
MAX_SECONDS = 60
SYNTHETIC_CLIPS, SYNTHETIC_SECONDS = 300, 4
MORE_SYNTHETIC = {
    "Siren": 6,
    "Horn": 5,
    "Alarm": 3,
    "machine": 2,
    "motor": 2,
    "screech": 2,
}  # Times as many.


@dataclass(frozen=True)
class Recording:
    label: str  # One that is not in `labels.TELLING` must raise nothing.
    samples: np.ndarray
    fold: int = 0
    foreground: bool = True
    synthetic: bool = False
    maybe: tuple[str, ...] = ()  # Other labels, which are not held against it.


def read_esc10(folder: Path) -> list[Recording]:
    """The ESC-10 clips of a folder laid out as ESC-50 is."""
    tables = sorted(folder.glob("meta/*.csv"))
    if not tables:
        raise BadInput(f"{folder} has no meta/*.csv: give the folder that holds meta/ and audio/")
    return [
        Recording(label, read_audio(folder / "audio" / row["filename"]), int(row["fold"]))
        for row in Table(tables[0], ["filename", "fold", "category"]).rows
        if (label := ESC10_LABELS.get(row["category"]))
    ]


def read_urbansound8k(folder: Path) -> list[Recording]:
    columns = ["slice_file_name", "fold", "class", "salience"]
    return [
        Recording(
            row["class"],
            read_audio(folder / "audio" / f"fold{row['fold']}" / row["slice_file_name"]),
            int(row["fold"]),
            row["salience"] == "1",
        )
        for row in Table(folder / "metadata" / "UrbanSound8K.csv", columns).rows
    ]


def media_files(folder: Path) -> list[Path]:
    """Every file under a folder, but for hidden ones and the notes that lie among recordings."""
    return [
        path
        for path in sorted(folder.rglob("*"))
        if path.is_file()
        and path.suffix.lower() not in NOT_MEDIA
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    ]


def read_household(folder: Path) -> list[Recording]:
    """The noise-of-life set: a folder of recordings for each sound."""
    listed = by_folder(folder, HOUSEHOLD_FOLDS)
    if not listed:
        raise BadInput(f"{folder} has no folders of recordings, such as GlassBreaking/")
    return [
        Recording(HOUSEHOLD_LABELS.get(name, name), read_audio(path, MAX_SECONDS), fold)
        for path, name, fold in listed
    ]


def by_folder(folder: Path, folds: int) -> list[tuple[Path, str, int]]:
    """Each file with its folder's name and its fold. A fold takes neighbours by name, since those
    are often cut from one recording."""
    classes = {each.name: media_files(each) for each in sorted(folder.glob("[!.]*/"))}
    return [
        (path, label, 1 + folds * number // len(paths))
        for label, paths in classes.items()
        for number, path in enumerate(paths)
    ]


def read_folders(folder: Path) -> list[Recording]:
    """The files in `speech/`, `music/` and `other/`, and any in `labelled/LABEL/`."""
    recordings = []
    for name, label in FOLDER_LABELS.items():
        paths = media_files(folder / name)
        if not paths:
            raise BadInput(
                f"{folder / name} has no recordings: scripts/fetch-training-media.sh fills it"
            )
        recordings += [Recording(label, read_audio(path, MAX_SECONDS)) for path in paths]
    labelled = by_folder(folder / "labelled", 1)
    return recordings + [
        Recording(name, read_audio(path, MAX_SECONDS)) for path, name, _ in labelled
    ]


def synthesise(rng: np.random.Generator, count: int = SYNTHETIC_CLIPS) -> Iterator[Recording]:
    for label, make in MAKERS.items():
        for _ in range(count * MORE_SYNTHETIC.get(label, 1)):
            samples = make(rng, SYNTHETIC_SECONDS)
            yield Recording(label, samples, synthetic=True, maybe=MAY_PASS_FOR.get(label, ()))
