"""Reads MSR-VTT and MSVD as they are distributed."""

import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import av
import numpy as np

from earsight_server.pipeline.decode import decode_file
from earsight_server.pipeline.errors import BadInput
from earsight_server.pipeline.picture import Picture

TRAINING_CLIPS = 30


@dataclass(frozen=True)
class CaptionedVideo:
    path: Path
    captions: list[str]


def read_msrvtt(folder: Path, split: str) -> list[CaptionedVideo]:
    """The videos of "train", "validate" or "test", in the official order."""
    name = "test_videodatainfo.json" if split == "test" else "train_val_videodatainfo.json"
    table = json.loads((folder / name).read_bytes())
    captions = defaultdict(list)
    for sentence in table["sentences"]:
        captions[sentence["video_id"]].append(sentence["caption"])
    names = [video["video_id"] for video in table["videos"] if video["split"] == split]
    if not names:
        raise BadInput(f"{folder / name} lists no {split} videos")
    return [CaptionedVideo(folder / "videos" / f"{name}.mp4", captions[name]) for name in names]


def read_msvd(folder: Path) -> list[CaptionedVideo]:
    """Every clip in `clips/`, whatever its split: no captioner here learns from MSVD."""

    def rows(path: Path) -> list[list[str]]:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
        return [row for line in lines if len(row := line.split(maxsplit=1)) == 2]

    captions = defaultdict(list)
    for path in sorted(folder.glob("sents_*_lc_nopunc.txt")):
        for name, caption in rows(path):
            captions[name].append(caption)
    names = {clip: name.strip() for clip, name in rows(folder / "youtube_mapping.txt")}
    videos = [CaptionedVideo(path, captions[names.get(path.stem, "")]) for path in _clips(folder)]
    if missing := [video.path.name for video in videos if not video.captions]:
        raise BadInput(f"{folder} has no captions for {len(missing)} clips, such as {missing[0]}")
    return videos


def _clips(folder: Path) -> list[Path]:
    return sorted(folder.glob("clips/[!.]*"))


def msvd_clips(folder: Path) -> tuple[list[Path], list[Path]]:
    """The clips to train on, which are the first by name, and the clips to score on."""
    clips = _clips(folder)
    if len(clips) <= TRAINING_CLIPS:
        raise BadInput(
            f"{folder / 'clips'} has {len(clips)} videos; over {TRAINING_CLIPS} are needed"
        )
    return clips[:TRAINING_CLIPS], clips[TRAINING_CLIPS:]


def pictures(path: Path) -> Iterator[tuple[float, Picture]]:
    for time, _, frame in decode_file(path):
        if isinstance(frame, av.VideoFrame):
            yield time, Picture(frame)


def middle_picture(path: Path) -> Picture:
    frames = [picture for _, picture in pictures(path)]
    if not frames:
        raise BadInput(f"{path} has no video track")
    return frames[len(frames) // 2]


def sampled_frames(path: Path, rate: float, size: int) -> np.ndarray:
    """(frames, size, size, 3), at `rate` frames a second."""
    frames: list[np.ndarray] = []
    for time, picture in pictures(path):
        while len(frames) <= time * rate:
            frames.append(picture.rgb(size))
    if not frames:
        raise BadInput(f"{path} has no video track")
    return np.stack(frames)
