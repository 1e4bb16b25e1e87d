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
    return [CaptionedVideo(folder / "videos" / f"{name}.mp4", captions[name]) for name in names]


def msvd_clips(folder: Path) -> tuple[list[Path], list[Path]]:
    """The clips to train on, which are the first by name, and the clips to score on."""
    clips = sorted(folder.glob("clips/[!.]*"))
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
