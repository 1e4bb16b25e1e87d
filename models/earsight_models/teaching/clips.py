"""Cuts recordings of any length into clips, each round its loudest moment."""

import itertools
import wave
from collections.abc import Collection, Iterator
from io import BytesIO
from pathlib import Path

import numpy as np
from scipy.signal import find_peaks

from earsight_server.config.tuning import TUNING
from earsight_server.media.audio import HOP_SAMPLES, SAMPLE_RATE, Windows, audio_pieces

# In samples:
HALF = 5 * HOP_SAMPLES  # Of a clip.
VIEW_ENDS = [HALF + n * HOP_SAMPLES for n in (1, 2, 3)]  # Served windows that hold the peak.
PLAYED_FROM = HALF - 2 * HOP_SAMPLES
FRAME, APART, BLOCK = SAMPLE_RATE // 20, 2 * SAMPLE_RATE, 30 * SAMPLE_RATE
STANDS_OUT = 4.0  # In power, over the quietest tenth of the block.


def _blocks(path: Path) -> Iterator[tuple[int, np.ndarray]]:
    """Blocks with half a clip more at each end, and where in the recording each begins."""
    windows = Windows(BLOCK + 2 * HALF, BLOCK)
    pieces = itertools.chain(audio_pieces(path), [np.zeros(HALF, np.float32)])
    found = itertools.chain(
        (each for piece in pieces for each in windows.add(piece)), windows.flush()
    )
    for number, (_, block) in enumerate(found):
        yield number * BLOCK - 2 * HALF, block


def _peaks(block: np.ndarray) -> list[int]:
    """All that stand out, and one that does not: a steady sound is a thing to learn too."""
    power = np.diff(block, prepend=0).reshape(-1, FRAME).var(1)
    frames = find_peaks(power, distance=APART // FRAME)[0].tolist()
    frames = [each for each in frames if HALF <= each * FRAME < HALF + BLOCK]
    frames = [
        each
        for each in frames
        if np.abs(block[each * FRAME :][:FRAME]).max() > TUNING.loudness.silent_below
    ]
    if not frames:
        return []
    least = STANDS_OUT * np.quantile(np.trim_zeros(power), 0.1)
    steady = [each for each in frames if power[each] <= least]
    return [
        each * FRAME for each in frames if power[each] > least or each == steady[len(steady) // 2]
    ]


def cut(path: Path) -> Iterator[tuple[list[int], np.ndarray]]:
    """For each block: the places of its peaks, and their clips as (clips, samples)."""
    for start, block in _blocks(path):
        if peaks := _peaks(block):
            clips = np.stack([block[peak - HALF : peak + HALF] for peak in peaks])
            yield [start + peak for peak in peaks], clips


def excerpts(path: Path, places: Collection[int]) -> Iterator[tuple[int, bytes]]:
    """The clips at these places, as WAV files that are loud enough to judge."""
    for start, block in itertools.takewhile(lambda each: each[0] <= max(places), _blocks(path)):
        for place in places:
            if HALF <= (peak := place - start) < HALF + BLOCK:
                yield place, _wav(block[peak - HALF + PLAYED_FROM : peak + HALF])


def _wav(samples: np.ndarray) -> bytes:
    content = BytesIO()
    with wave.open(content, "wb") as file:
        file.setparams((1, 2, SAMPLE_RATE, 0, "NONE", ""))
        file.writeframes((samples * (2**14 / np.abs(samples).max())).astype("<i2").tobytes())
    return content.getvalue()
