"""Reads recordings of scenes: TUT Acoustic Scenes 2016, or a folder for each class."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from earsight_models.sound.recordings import (
    Recording,
    by_folder,
    read_esc10,
    read_folders,
    synthesise,
)
from earsight_server.errors import BadInput
from earsight_server.media.audio import read_audio

from .network import NO_SCENE

FOLDS = 4
AMBIENCES = {"Rain": "Rain", "Sea waves": "Seaside", "Crackling fire": "Fireside"}
MAX_SECONDS = 1800
SYNTHETIC_CLIPS = 120


def read_scenes(folder: Path) -> Iterator[Recording]:
    listed = _tut(folder) if (folder / "meta.txt").exists() else by_folder(folder, FOLDS)
    if len({label for _, label, _ in listed}) < 2:
        raise BadInput(f"{folder} needs TUT's meta.txt, or folders of recordings for two scenes")
    for path, label, fold in listed:
        name = label.replace("_", " ")
        yield Recording(name[:1].upper() + name[1:], read_audio(path, MAX_SECONDS), fold)


def _tut(folder: Path) -> list[tuple[Path, str, int]]:
    def rows(path: Path) -> Iterator[list[str]]:
        for number, line in enumerate(path.read_text(encoding="utf-8-sig").splitlines(), 1):
            cells = [cell.strip() for cell in line.split("\t")]
            if all(cells[:2]) and len(cells) > 1:
                yield cells
            elif any(cells):
                raise BadInput(f"{path}, line {number}: expected a file, a tab and a scene")

    lists = sorted(folder.glob("evaluation_setup/fold*_evaluate.txt"))
    folds = {row[0]: fold for fold, path in enumerate(lists, 1) for row in rows(path)}
    return [(folder / row[0], row[1], folds.get(row[0], 0)) for row in rows(folder / "meta.txt")]


def open_ambiences(esc10: Path, sounds: Path, seed: int) -> list[Recording]:
    """What the shipped network learns from: three ambiences, and all else as no scene."""
    made = synthesise(np.random.default_rng(seed), SYNTHETIC_CLIPS)
    return [
        replace(each, label=AMBIENCES.get(each.label, NO_SCENE))
        for each in [*read_esc10(esc10), *read_folders(sounds), *made]
    ]
