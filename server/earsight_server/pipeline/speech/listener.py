"""Has the sound model listen for speech, and the speech model write it down."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from earsight_protos import earsight_pb2 as pb
from earsight_server.config.speech_tuning import SpeechTuning
from earsight_server.inference.sound import SoundModels
from earsight_server.inference.speech.shared import SharedWhisper
from earsight_server.inference.speech.transcript import SpeechRequest, Transcript
from earsight_server.media.audio import HOP_SAMPLES, HOP_SECONDS
from earsight_server.runtime.engine import Engine
from earsight_server.runtime.runner import Charge
from earsight_server.runtime.scheduler import Priority

from .utterances import Utterances

LABEL = "Speech"
UNKNOWN = 0.5  # The score from a user's own network that has no such label. Whisper then decides.


def window_size(engine: Engine) -> int:
    return max(HOP_SAMPLES, engine.manifest.sound.window)


class Listener:
    """It scores the sound itself, so that dangers and speech never wait for one another."""

    def __init__(
        self,
        engine: Engine,
        priority: Priority,
        language: str,
        new_id: Callable[[], int],
        tuning: SpeechTuning,
        charge: Charge | None = None,
    ) -> None:
        self._engine, self._priority, sound = engine, priority, engine.manifest.sound
        self._scorer = engine.model(SoundModels).scorer(sound, priority)
        self._label = next((i for i, each in enumerate(sound.labels) if each.name == LABEL), None)
        self._tuning, self._charge, self._sounded_at = tuning, charge, -math.inf
        self._utterances = Utterances(self._write, language, new_id, tuning)

    def load(self) -> None:
        """Otherwise the speech model is loaded when speech is first heard."""
        self._engine.model(SharedWhisper)

    def add(self, end: float, window: np.ndarray) -> Iterator[pb.Speech]:
        # The last hop of a stream is filled up with silence.
        start = (math.ceil(end / HOP_SECONDS - 1e-6) - 1) * HOP_SECONDS
        return self._utterances.add(start, window[-HOP_SAMPLES:], self._score(end, window))

    def finish(self) -> Iterator[pb.Speech]:
        return self._utterances.finish()

    def _write(self, request: SpeechRequest) -> Transcript:
        return self._engine.model(SharedWhisper).write(request, self._priority, self._charge)

    def _score(self, end: float, window: np.ndarray) -> float:
        if self._label is None:
            return UNKNOWN
        if np.abs(window[-HOP_SAMPLES:]).max() >= self._tuning.silent_below:
            self._sounded_at = end
        if end - self._sounded_at > self._tuning.recall_seconds:
            self._scorer.skip(window)
            return 0.0
        return float(self._scorer.hear(window)["scores"][self._label])
