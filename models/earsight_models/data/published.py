"""Reads MSR-VTT, MSVD and ActivityNet Captions as they are distributed. Files are found by name,
anywhere under the set's folder."""

import gzip
import json
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from earsight_server.errors import BadInput

from .video import Event, Video, video_files

MSVD_SPLITS = {"train": "train", "val": "validate", "test": "test"}
VALIDATE_ONE_IN = 20


@contextmanager
def opened_json(path: Path, what: str) -> Iterator[Any]:
    """Blames the file if its content has not the shape that the caller uses."""
    try:
        content = path.read_bytes()
        yield json.loads(gzip.decompress(content) if path.suffix == ".gz" else content)
    except (KeyError, TypeError, ValueError, AttributeError, EOFError) as error:
        raise BadInput(f"{path} is not {what}: {error!r}") from error


def _named(folder: Path, name: str) -> Path:
    if found := next(folder.rglob(name), None):
        return found
    raise BadInput(f"{folder} holds no {name}")


def _finder(folder: Path) -> Callable[[str], Path]:
    paths = {path.stem: path for path in video_files(folder)}
    return lambda name: paths.get(name) or paths.get(name.removeprefix("v_")) or folder / name


def msrvtt(folder: Path) -> list[Video]:
    find, videos = _finder(folder), {}
    paths = [_named(folder, "train_val_videodatainfo.json")]
    for path in paths + list(folder.rglob("test_videodatainfo.json"))[:1]:
        with opened_json(path, "MSR-VTT's annotations") as table:
            captions = defaultdict(list)
            for sentence in table["sentences"]:
                captions[sentence["video_id"]].append(sentence["caption"])
            for name, split in ((each["video_id"], each["split"]) for each in table["videos"]):
                videos[name] = Video(name, find(name), split, (Event(tuple(captions[name])),))
    return list(videos.values())


def msvd(folder: Path) -> list[Video]:
    """With the captions and the split of Venugopalan et al."""

    def rows(path: Path) -> list[list[str]]:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
        return [row for line in lines if len(row := line.strip().split(maxsplit=1)) == 2]

    find, videos = _finder(folder), []
    mapping = _named(folder, "youtube_mapping.txt")
    clips = {name: clip for clip, name in rows(mapping)}
    for word, split in MSVD_SPLITS.items():
        captions = defaultdict(list)
        for path in list(folder.rglob(f"sents_{word}_lc_nopunc.txt"))[:1]:
            for name, caption in rows(path):
                captions[clips.get(name, name)].append(caption)
        videos += [Video(c, find(c), split, (Event(tuple(said)),)) for c, said in captions.items()]
    return videos


def dense_annotations(path: Path, source: int = 0) -> dict[str, tuple[float, list[Event]]]:
    """Each video's duration and events."""
    with opened_json(path, "in the form of ActivityNet Captions") as table:
        return {
            name: (
                float(video["duration"]),
                [
                    Event((sentence.strip(),), float(start), float(end), source)
                    for (start, end), sentence in zip(
                        video["timestamps"], video["sentences"], strict=True
                    )
                ],
            )
            for name, video in table.items()
        }


def activitynet(folder: Path) -> list[Video]:
    """Papers report on val_1 and val_2, so those are "test", and "validate" comes out of train."""
    find, videos = _finder(folder), []
    for name, (seconds, events) in dense_annotations(_named(folder, "train.json")).items():
        split = "train" if zlib.crc32(name.encode()) % VALIDATE_ONE_IN else "validate"
        videos.append(Video(name, find(name), split, tuple(events), until=seconds))
    tests: dict[str, Video] = {}
    paths = [_named(folder, "val_1.json"), *list(folder.rglob("val_2.json"))[:1]]
    for source, path in enumerate(paths):
        for name, (seconds, events) in dense_annotations(path, source).items():
            earlier = tests[name].events if name in tests else ()
            tests[name] = Video(name, find(name), "test", (*earlier, *events), until=seconds)
    return [*videos, *tests.values()]
