"""Reads the recordings that the sound models learn from, and are scored on."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from earsight_models.data.table import Table
from earsight_server.errors import BadInput
from earsight_server.media.audio import read_audio

from . import synthesis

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
FOLDER_LABELS = {"speech": "Speech", "music": "Music", "other": "other"}
LABELS = (*ESC10_LABELS.values(), "Speech", "Music", "Siren", "Alarm")
DANGER = {"Siren", "Alarm"}
# Higher for warnings, and for the sounds that fans and engines resemble.
THRESHOLDS = (
    dict.fromkeys(LABELS, 0.75)
    | {"Siren": 0.9, "Alarm": 0.95, "Rooster": 0.9}
    | {"Rain": 0.8, "Crackling fire": 0.8, "Sea waves": 0.95, "Helicopter": 0.95}
)
# A bark is over at once, but a sound that goes on must be heard to go on.
SECONDS_TO_TELL = (
    dict.fromkeys(LABELS, 2.0)
    | dict.fromkeys(["Dog", "Sneeze", "Alarm"], 0.5)
    | dict.fromkeys(["Rooster", "Speech"], 0.75)
    | dict.fromkeys(["Crying baby", "Siren"], 1.0)
)
NOT_MEDIA = {".csv", ".db", ".ini", ".json", ".md", ".pdf", ".tsv", ".txt", ".xlsx", ".jpg", ".png"}
MAX_SECONDS = 60
SYNTHETIC_CLIPS = 300


@dataclass(frozen=True)
class Recording:
    label: str  # One that is not in LABELS must raise nothing.
    samples: np.ndarray
    fold: int = 0
    foreground: bool = True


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


def read_folders(folder: Path) -> list[Recording]:
    """The files in `speech/`, `music/` and `other/`."""
    recordings = []
    for name, label in FOLDER_LABELS.items():
        paths = media_files(folder / name)
        if not paths:
            raise BadInput(
                f"{folder / name} has no recordings: scripts/fetch-training-media.sh fills it"
            )
        recordings += [Recording(label, read_audio(path, MAX_SECONDS)) for path in paths]
    return recordings


def synthesise(rng: np.random.Generator, count: int = SYNTHETIC_CLIPS) -> list[Recording]:
    makers = {"Siren": synthesis.siren, "Alarm": synthesis.alarm, "noise": synthesis.steady_noise}
    makers |= {"machine": synthesis.machine, "calls": synthesis.calls, "tone": synthesis.held_tone}
    makers |= {"melody": synthesis.melody}
    return [Recording(label, make(rng, 5)) for label, make in makers.items() for _ in range(count)]
