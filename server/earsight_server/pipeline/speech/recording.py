"""Writes down a short recording, such as a spoken question."""

import itertools
import math
from collections.abc import Iterable, Iterator
from dataclasses import replace

import av
import numpy as np

from earsight_protos import earsight_pb2 as pb
from earsight_protos.limits import MAX_RATE, MIN_RATE
from earsight_server.config.speech_tuning import SpeechTuning
from earsight_server.config.tuning import TUNING
from earsight_server.errors import BadInput
from earsight_server.media.audio import HOP_SAMPLES, FrameWindows
from earsight_server.runtime.engine import Engine
from earsight_server.runtime.scheduler import Priority

from .listener import Listener, window_size
from .options import checked_language

MAX_SECONDS = 30
# Nobody waits for the first words, and someone who asks may stop to think.
PATIENT = replace(
    TUNING.speech,
    first_words_seconds=math.inf,
    pause_seconds=2.0,
    unheard_seconds=2.0,
    longest_seconds=25.0,
)


def transcribe(engine: Engine, request: pb.TranscribeRequest) -> pb.TranscribeResponse:
    """It blocks."""
    language, rate = checked_language(engine.manifest, request.language), request.sample_rate
    if not MIN_RATE <= rate <= MAX_RATE:
        raise BadInput(f"the sample rate is {rate}, and must be {MIN_RATE} to {MAX_RATE}")
    if len(request.pcm) % 2:
        raise BadInput("the recording has an odd number of bytes, and must be 16-bit samples")
    samples = np.frombuffer(request.pcm, "<i2")
    if len(samples) > MAX_SECONDS * rate:
        raise BadInput(
            f"the recording is {len(samples) / rate:.1f} s, over the {MAX_SECONDS} s limit"
        )
    said = [each for each in speech_in(engine, samples, rate, language) if each.final and each.text]
    return pb.TranscribeResponse(
        text=" ".join(each.text for each in said), language=said[0].language if said else language
    )


def speech_in(
    engine: Engine, samples: np.ndarray, rate: int, language: str, tuning: SpeechTuning = PATIENT
) -> Iterator[pb.Speech]:
    """The events in 16-bit mono samples."""
    listener = Listener(engine, Priority.LIVE, language, itertools.count(1).__next__, tuning)
    for end, window in _windows(samples, rate, window_size(engine)):
        yield from listener.add(end, window)
    yield from listener.finish()


def _windows(samples: np.ndarray, rate: int, size: int) -> Iterable[tuple[float, np.ndarray]]:
    windows = FrameWindows(size, HOP_SAMPLES)
    if len(samples):
        frame = av.AudioFrame.from_ndarray(samples[None], "s16", "mono")
        frame.sample_rate = rate
        yield from windows.add(0, frame)
        yield from windows.flush()
