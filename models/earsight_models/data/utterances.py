"""Recordings of speech, with their words."""

import json
from pathlib import Path
from typing import NamedTuple

import numpy as np

from earsight_server.errors import BadInput
from earsight_server.media.audio import SAMPLE_RATE, read_audio


class Utterance(NamedTuple):
    samples: np.ndarray
    text: str


def read_utterances(index: Path) -> list[Utterance]:
    try:
        rows = map(json.loads, filter(str.strip, index.read_text("utf-8-sig").splitlines()))
        listed = [(index.parent / row["file"], row["text"].strip()) for row in rows]
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise BadInput(f"each line of {index} must be JSON with `file` and `text`") from error
    if not any(text for _, text in listed):
        raise BadInput(f"{index} lists no words")
    return [Utterance(read_audio(path), text) for path, text in listed]


def as_one_stream(utterances: list[Utterance], gap_seconds: float) -> np.ndarray:
    """In 16-bit samples, with silence after each."""
    gap = np.zeros(round(gap_seconds * SAMPLE_RATE), np.float32)
    joined = np.concatenate([part for each in utterances for part in (each.samples, gap)])
    return (joined.clip(-1, 1) * 32767).astype("<i2")
