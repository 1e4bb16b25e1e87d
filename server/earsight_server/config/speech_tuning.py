"""The thresholds by which speech is found, cut into utterances and believed."""

from dataclasses import dataclass


@dataclass(frozen=True)
class SpeechTuning:
    """Levels are in decibels."""

    # A frame is active if it lies this far, and this share of the way to the peak, above the
    # background, and within this of the peak.
    above_background: float = 3.0
    share_of_range: float = 0.25
    below_peak: float = 32.0
    background_seconds: float = 5.0
    least_active_seconds: float = 0.1

    # The sound model's score for speech, at which an utterance begins, and below which it ends.
    heard_above: float = 0.2
    sustain: float = 0.1
    unheard_seconds: float = 1.0  # That ends one where music or noise fills the pauses.
    recall_seconds: float = 2.0  # How late the sound model may be.
    silent_below: float = 1e-4  # The peak of sound that is not scored, once it has lasted so long.
    margin_seconds: float = 0.35  # Whisper is given this much on each side of the activity.

    first_words_seconds: float = 0.5  # Of an utterance, after which they are looked for,
    retry_seconds: float = 1.0  # and then ever more seldom, down to this, since it may be music.
    pause_seconds: float = 0.6  # It ends an utterance. Shorter pieces give more wrong words.
    draft_seconds: float = 0.35  # Of a pause, after which the model begins.
    longest_seconds: float = 12.0  # Then it is cut between two words,
    carried_seconds: float = 2.0  # at least this far from each end, since Whisper needs context.
    unwritten_seconds: float = 1.75  # Activity for longer after the last word is more speech.
    least_sentence_seconds: float = 1.0  # A shorter one is told with the next.
    context_seconds: float = 4.0  # Whisper hears this much of the last utterance again,
    context_within_seconds: float = 9.0  # if that ended so lately. A long one needs none.

    # Words are not believed past this doubt. It is Whisper's chance of no speech, and these times:
    most_doubt: float = 1.15
    noise_weight: float = 3.0  # its chance of naming a noise, which tells even under music;
    unsure_weight: float = 0.3  # how far its tokens' mean log chance is below 0;
    loop_weight: float = 0.5  # whether it looped;
    unheard_weight: float = 0.5  # and what the sound model's score lacks of 1.
