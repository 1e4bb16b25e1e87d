"""Streams for the Bi-RRNN: videos as they are if they have timed events, or else joined clips."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from earsight_models.data.features.store import Recording
from earsight_server.inference.features import STEP_SECONDS

from .examples import batches

CLIP_STEPS = (7, 22)  # A clip is stretched or squeezed to a length in this range.
CLIPS_IN_A_STREAM = 4


def are_clips(recordings: Sequence[Recording]) -> bool:
    return all(len(each.events) == 1 for each in recordings)


def joined(clips: Sequence[Recording], rng: np.random.Generator) -> Recording:
    """Each clip is one event. They meet at cuts, which are made in the features."""
    parts, events, steps = [], [], 0
    for clip in clips:
        [event], length = clip.events, int(rng.integers(*CLIP_STEPS))
        own = clip.steps(event.start, event.end)
        parts.append(own.start + np.arange(length) * len(own) // length)
        events.append(
            replace(event, start=steps * STEP_SECONDS, end=(steps + length) * STEP_SECONDS)
        )
        steps += length
    rows = {
        role: np.concatenate(
            [clip.rows[role][part] for clip, part in zip(clips, parts, strict=True)]
        )
        for role in clips[0].rows
    }
    name = "+".join(clip.name for clip in clips)
    return Recording(name, clips[0].kinds, rows, (), steps * STEP_SECONDS, events)


def fixed_streams(recordings: Sequence[Recording]) -> list[Recording]:
    """For scoring: the same every time, with each clip once."""
    if not are_clips(recordings):
        return list(recordings)
    rng = np.random.default_rng(0)
    order = [recordings[number] for number in rng.permutation(len(recordings))]
    return [joined(clips, rng) for clips in batches(order, CLIPS_IN_A_STREAM)]


def random_streams(
    recordings: Sequence[Recording], clips: bool, max_steps: int, rng: np.random.Generator
) -> Iterator[Recording]:
    """For training."""
    while True:
        drawn = rng.integers(len(recordings), size=CLIPS_IN_A_STREAM)
        if clips:
            yield joined([recordings[number] for number in drawn], rng)
        else:
            yield _cropped(recordings[drawn[0]], max_steps, rng)


def _cropped(video: Recording, steps: int, rng: np.random.Generator) -> Recording:
    """A part of it, around one of its events."""
    if len(video) <= steps:
        return video
    event = video.events[int(rng.integers(len(video.events)))]
    own = video.steps(event.start, event.end)
    lowest = max(min(own.stop - steps, own.start), 0)
    first = int(
        rng.integers(min(lowest, len(video) - steps), min(own.start, len(video) - steps) + 1)
    )
    since, seconds = first * STEP_SECONDS, steps * STEP_SECONDS
    events = [
        replace(each, start=max(each.start - since, 0), end=min(each.end - since, seconds))
        for each in video.events
        if each is event or (each.end > since and each.start < since + seconds)
    ]
    rows = {role: each[first : first + steps] for role, each in video.rows.items()}
    return replace(video, rows=rows, seconds=seconds, events=events)
