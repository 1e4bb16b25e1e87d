"""Reads a user's folder of videos, with captions in a CSV file or in subtitle files."""

import math
import re
import zlib
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from earsight_server.errors import BadInput

from .subtitles import FORMATS, read_cues
from .table import Table
from .video import SPLITS, Event, Video, folded, shares, split_in_time, video_files

CSV = "captions.csv"
FEW_VIDEOS = 10
SPLIT_NAMES = {split: split for split in SPLITS} | {
    "training": "train",
    "val": "validate",
    "valid": "validate",
    "validation": "validate",
}
TIME = re.compile(r"(\d+:){0,2}\d*[.,]?\d+")


def read_folder(folder: Path, table: Path | None = None) -> list[Video]:
    if table is None and (folder / CSV).exists():
        table = folder / CSV
    videos = _from_table(folder, table) if table else _from_subtitles(folder)
    if not any(video.events for video in videos):
        raise BadInput(f"{table or folder} has no captions: give a {CSV}, or .vtt or .srt files")
    return _split(videos)


def _split(videos: list[Video]) -> list[Video]:
    videos = sorted(videos, key=lambda video: zlib.crc32(video.name.encode()))
    if given := {video.split for video in videos} - {""}:
        train = [video for video in videos if video.split in ("", "train")]
        splits = ["train"] * len(train) if "validate" in given else shares(len(train))
        return [video for video in videos if video.split not in ("", "train")] + [
            replace(video, split="validate" if split == "validate" else "train")
            for video, split in zip(train, splits, strict=True)
        ]
    rest = [video for video in videos if not (video.events and video.path.exists())]
    usable = [video for video in videos if video.events and video.path.exists()]
    if len(usable) < FEW_VIDEOS and any(len(video.events) >= len(SPLITS) for video in usable):
        return [part for video in usable for part in split_in_time(video)] + rest
    pairs = zip(usable, shares(len(usable)), strict=True)
    return [replace(video, split=split) for video, split in pairs] + rest


def _from_subtitles(folder: Path) -> list[Video]:
    """`door.mp4` takes `door.vtt`, or else one such as `door.en.srt`."""
    paths, beside = video_files(folder), defaultdict(list)
    for parent in {path.parent for path in paths}:
        for file in sorted(parent.iterdir()):
            if file.suffix.lower() in FORMATS:
                beside[parent, folded(file.stem), "whole"].append(file)
                beside[parent, folded(Path(file.stem).stem), "tagged"].append(file)
    videos = []
    for path in paths:
        key = path.parent, folded(path.stem)
        files = beside[*key, "whole"] or beside[*key, "tagged"]
        if len({file.stem for file in files}) > 1:
            raise BadInput(f"{path} has both {files[0].name} and {files[-1].name}: keep one")
        events = tuple(read_cues(files[0])) if files else ()
        videos.append(Video(path.relative_to(folder).as_posix(), path, "", events))
    return videos


def _from_table(folder: Path, file: Path) -> list[Video]:
    table, known = Table(file, ("video", "caption")), defaultdict(set)
    for path in video_files(folder):
        inside = path.relative_to(folder)
        for name in (inside.as_posix(), inside.with_suffix("").as_posix(), path.name, path.stem):
            known[folded(name)].add(path)
    said: dict[Path, dict[tuple[float, float], list[str]]] = defaultdict(lambda: defaultdict(list))
    splits: dict[Path, str] = {}
    for line, row in zip(table.lines, table.rows, strict=True):
        try:
            path = _video(folder, row["video"], known)
            span, split = _span(row), _split_named(row.get("split", ""))
            if split and splits.setdefault(path, split) != split:
                raise BadInput(f"{row['video']} is in both {splits[path]} and {split}")
        except BadInput as error:
            raise BadInput(f"{file}, line {line}: {error}") from error
        said[path][span].append(row["caption"])
    return [
        Video(
            (path.relative_to(folder) if path.is_relative_to(folder) else path).as_posix(),
            path,
            splits.get(path, ""),
            tuple(Event(tuple(captions), *span) for span, captions in spans.items()),
        )
        for path, spans in said.items()
    ]


def _video(folder: Path, name: str, known: dict[str, set[Path]]) -> Path:
    if not name:
        raise BadInput("it names no video")
    name = name.replace("\\", "/").removeprefix("./")
    found = sorted(known.get(folded(name), ()))
    if (folder / name).is_file() and (folder / name in found or not found):
        return folder / name
    if len(found) > 1:
        raise BadInput(f"{name} could be {found[0]} or {found[1]}")
    return found[0] if found else folder / name


def _span(row: dict[str, str]) -> tuple[float, float]:
    start, end = seconds_of(row.get("start", ""), 0.0), seconds_of(row.get("end", ""), math.inf)
    if end <= start:
        raise BadInput("its end is not after its start")
    return start, end


def seconds_of(text: str, otherwise: float) -> float:
    if not text:
        return otherwise
    if not TIME.fullmatch(text):
        raise BadInput(f"{text!r} is not a time such as 83.5 or 1:23.5")
    parts = text.replace(",", ".").split(":")
    return sum(float(part) * 60**place for place, part in enumerate(reversed(parts)))


def _split_named(text: str) -> str:
    if text and text.casefold() not in SPLIT_NAMES:
        raise BadInput(f"the split {text!r} is none of {', '.join(SPLITS)}")
    return SPLIT_NAMES.get(text.casefold(), "")
