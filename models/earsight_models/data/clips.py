"""The parts of MSR-VTT and MSVD that the video networks and the VLM's adapter use, as frames."""

from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np

from earsight_server.errors import BadInput
from earsight_server.media.decode import decode_file
from earsight_server.media.picture import Picture

from . import published
from .video import Video

TRAINING_CLIPS = 30


def read_msrvtt(folder: Path, split: str) -> list[Video]:
    """The videos of "train", "validate" or "test", in the official order."""
    if videos := [video for video in published.msrvtt(folder) if video.split == split]:
        return videos
    raise BadInput(f"{folder} lists no {split} videos")


def read_msvd(folder: Path) -> list[Video]:
    """Every clip in `clips/`, whatever its split: no shipped captioner learns from MSVD."""
    videos = {video.name: video for video in published.msvd(folder)}
    if missing := [path.name for path in _clips(folder) if path.stem not in videos]:
        raise BadInput(f"{folder} has no captions for {len(missing)} clips, such as {missing[0]}")
    return [videos[path.stem] for path in _clips(folder)]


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
