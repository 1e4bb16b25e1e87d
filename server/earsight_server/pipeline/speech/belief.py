"""Whether Whisper's words were really said. It writes some for any sound. Plain policy."""

from earsight_server.config.speech_tuning import SpeechTuning
from earsight_server.inference.speech.transcript import Transcript, text_of


def is_believed(found: Transcript, score: float, tuning: SpeechTuning) -> bool:
    """`score` is the sound model's, for speech."""
    doubt = (
        found.no_speech
        + tuning.noise_weight * found.noise
        - tuning.unsure_weight * found.confidence
        + tuning.loop_weight * found.looped
        + tuning.unheard_weight * (1 - score)
    )
    return doubt <= tuning.most_doubt and any(letter.isalnum() for letter in text_of(found.words))
