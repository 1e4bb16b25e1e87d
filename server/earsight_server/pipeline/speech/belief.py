"""Whether Whisper's words were really said. It writes some for any sound. Plain policy."""

from earsight_server.config.speech_tuning import SpeechTuning
from earsight_server.inference.speech.transcript import Transcript, text_of


def is_believed(found: Transcript, score: float, tuning: SpeechTuning) -> bool:
    """`score` is the sound model's, for speech."""
    return (
        any(letter.isalnum() for letter in text_of(found.words))
        and found.no_speech + found.noise <= tuning.no_speech_above
        and found.confidence >= tuning.least_confidence
    )
