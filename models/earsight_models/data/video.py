"""A video and what is said of it."""

import math
import unicodedata
from dataclasses import dataclass, replace
from pathlib import Path

STILLS = "stills"  # In place of a split: photographs, which are learnt beside "train".
SPLITS = ("train", "validate", "test")
SUFFIXES = ".3gp .avi .flv .m2ts .m4v .mkv .mov .mp4 .mpeg .mpg .mts .ogv .ts .webm .wmv"
HELD_OUT = 0.1  # For each of "validate" and "test", where no split is given.


@dataclass(frozen=True)
class Event:
    captions: tuple[str, ...]
    start: float = 0.0
    end: float = math.inf
    source: int = 0  # Which of a video's independent annotations it is from.


@dataclass(frozen=True)
class Video:
    name: str
    path: Path  # It may be missing.
    split: str
    events: tuple[Event, ...]
    # The part that belongs to the split:
    since: float = 0.0
    until: float = math.inf

    @property
    def captions(self) -> list[str]:
        return [caption for event in self.events for caption in event.captions]


def folded(name: str) -> str:
    """Alike for names that people, and some file systems, take to be the same."""
    return unicodedata.normalize("NFC", name).casefold()


def video_files(folder: Path) -> list[Path]:
    return [
        path
        for top in sorted(folder.iterdir())  # `rglob` would not enter a linked folder.
        for path in (sorted(top.rglob("*")) if top.is_dir() else [top])
        if path.suffix.lower() in SUFFIXES.split()
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    ]


def shares(count: int) -> list[str]:
    """The split of each of `count` things, in order. From three on, no split is empty."""
    held = max(round(HELD_OUT * count), 1) if count >= len(SPLITS) else 0
    return ["train"] * (count - 2 * held) + ["validate"] * held + ["test"] * held


def split_in_time(video: Video) -> list[Video]:
    """The last events are held out, since neighbours in time are too alike to test on."""
    events = sorted(video.events, key=lambda event: event.start)
    parts = []
    for split in SPLITS:
        own = [e for e, share in zip(events, shares(len(events)), strict=True) if share == split]
        if own:
            since, until = own[0].start, max(event.end for event in own)
            parts.append(replace(video, split=split, events=tuple(own), since=since, until=until))
    return parts
