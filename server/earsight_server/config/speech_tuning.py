"""The thresholds by which speech is found, cut into utterances and believed."""

from dataclasses import dataclass


@dataclass(frozen=True)
class SpeechTuning:
    pause_seconds: float = 0.45  # It ends an utterance.
