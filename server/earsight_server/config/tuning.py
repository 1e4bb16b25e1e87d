"""The thresholds that steer events. A stream takes one `Tuning`, so a benchmark can sweep any.

What a model was trained with, such as the length of a step, is no setting and is not here.
"""

from dataclasses import dataclass, field, replace
from typing import Self

from .check_tuning import CheckTuning
from .grounding_tuning import GroundingTuning
from .object_tuning import ObjectTuning
from .speech_tuning import SpeechTuning


@dataclass(frozen=True)
class ViewTuning:
    """Whether a view is usable, and whether it has changed. Levels are of 8-bit pixels."""

    dark_below: float = 24
    dim_below: float = 60
    flat_below: float = 16
    blurred_below: float = 4.5
    barely: float = 0.8  # A view is barely usable if this share of its light would not do.
    # How long a condition must last to be reported:
    unusable_seconds: float = 1.0
    blurred_seconds: float = 2.0
    clear_seconds: float = 0.5
    barely_clear_seconds: float = 10.0  # Or a view at dusk would be reported again and again.
    # The change of any block of the thumbnail:
    still_below: float = 2.5  # Since the last step. The frames between are then not scaled.
    settled_below: float = 30.0  # Since the last step.
    changed_above: float = 7.0  # Since the features were last computed.
    max_gain: float = 1.3  # A change of exposure up to this factor is no change of view.
    relit_above: float = 3.0
    # Under another light, a patch's contrast can change by a factor, with a share unexplained.
    max_slope: float = 2.5
    unexplained: float = 0.6
    patch_noise: float = 0.03
    odd_patches: int = 1  # Infrared can lose an edge between colours. Anything new touches several.


@dataclass(frozen=True)
class BackgroundTuning:
    """Which parts of a fixed view never rest."""

    steps: int = 30  # That are remembered. A passer-by is gone from a block in far fewer.
    restless_steps: int = 8  # A block is restless if it changes so often,
    restless_above: float = 1.5  # by so much.
    most_restless: float = 0.7  # Of the blocks. If more are, it is the camera that moves.
    margin: float = 3.0
    max_allowance: float = 60.0
    recheck_seconds: float = 4.0  # What has been passed over is looked at this often all the same,
    news_above: float = 0.2  # and counts at this cosine distance. Wind alone can give half that.


@dataclass(frozen=True)
class TimelineTuning:
    """When visual events open and close."""

    min_gap_seconds: float = 3.0  # Between two openings: about as long as it takes to hear one.
    brief_gap_seconds: float = 15.0
    stale_seconds: float = 8.0
    # In steps:
    min_event: int = 6
    look_ahead: int = 6
    window: int = 24  # What the backward pass reads.
    max_settling: int = 2  # How long after its boundary an opening waits for the view to settle.
    restless: int = 6  # A view that has not settled for this long, as a walker's, is not about to.
    drift_steps: int = 4
    reach: int = 2  # How far the fused score may move a boundary.


@dataclass(frozen=True)
class CaptionTuning:
    """What an event is captioned from."""

    keyframes: int = 8
    much_sharper: float = 1.4
    # A caption is revised when its frame lies this far from the event's mean appearance, and this
    # many times as far as a frame that was steady.
    untypical_distance: float = 0.1
    untypical_ratio: float = 3.0
    cached_captions: int = 16
    clip_seconds: int = 120  # A small captioner describes a longer event from its end.
    clip_views: int = 64  # Or four for each frame that it reads. Each may hold a picture.


@dataclass(frozen=True)
class WordingTuning:
    """Where a caption or an answer ends, and how sure the VLM must be."""

    min_words: int = 4
    brief_words: int = 7
    adapted_brief_words: int = 6
    max_words: int = 15
    brief_stop_chance: float = 0.05  # Past the brief length, end where a full stop is this likely.
    adapted_stop_chance: float = 0.1  # For the adapter, whose closing words are its least true.
    sure: float = 0.4  # The mean chance of an answer's tokens.
    sure_of_digit: float = 0.5  # A wrong number is worse than none.
    # The log odds of yes, and how far they are above a blank picture's: the model has its own
    # leaning for each word. Set on MSR-VTT's validation videos.
    yes_above: tuple[float, float] = (0.0, 0.1)
    no_below: tuple[float, float] = (-1.5, -0.3)


@dataclass(frozen=True)
class QuestionTuning:
    """What a question is taken for, and how far back it reaches."""

    safety_above: float = 0.2  # At this score for safety, nothing that could be advice is said.
    understood_above: float = 0.2  # The least score of any other intent.
    heard_seconds: float = 30.0  # For "What was that?"
    missed_seconds: float = 300.0  # For "What did I miss?"
    same_sound_above: float = 0.5  # The likeness of a label to the sound that was asked about.
    same_topic_above: float = 0.3  # The likeness of a line of print to the question.
    lookout_seconds: float = 1.0  # Between two looks for something that was asked for.


@dataclass(frozen=True)
class PrintTuning:
    """Which print is read. A score is the mean chance of a piece's letters."""

    found_in_pixels: int = 1_000_000  # The picture is shrunk to so many for finding the print,
    least_side: int = 640  # or enlarged to this.
    sure: float = 0.8
    sure_alone: float = 0.95  # For a short piece with no other print around it.
    short: int = 3  # Letters.
    blurred_above: float = 0.45  # A piece that scores between this and `sure` is print, unread.
    blurred_share: float = 0.2  # Of the print, before that is said.
    edge: float = 0.15  # A piece within this share of its height from the edge may be cut.


@dataclass(frozen=True)
class LoudnessTuning:
    """Whether sound is worth scoring, and whether it stands out. Counts are of 0.25 s hops."""

    silent_below: float = 3e-4  # A peak of -70 dBFS.
    silent_for: int = 2
    recent: int = 4
    background: int = 40
    stands_out: float = 2.0  # In power, over the background's quietest hop.


@dataclass(frozen=True)
class SoundTuning:
    """How scores become sounds. Each label's own threshold is in the bundle."""

    sustain: float = 0.5  # Once begun, a sound goes on while it scores this share of its threshold.
    pause_seconds: float = 2.0  # A shorter pause, as between an alarm's beeps, ends no event.
    leak: float = 0.5  # Until a sound is told, each window without it takes back this of a vote.
    steady_boost: float = 2.0  # Thresholds rise this much while nothing stands out,
    sure: float = 0.85  # but not past this score.
    rival: float = 0.7  # With less than this share of another's strength, it is a second guess.
    fade: float = 0.95  # What is left of a source's strength after a window.
    specific: float = 0.6  # A kind names the event if it scores this share of its source's best.
    # Sources that begin as close as this may be one sound: any two, and one with a special one.
    together_seconds: float = 5.0
    special_seconds: float = 1.0
    # A model is slow to know a sound, and to forget it. Within these seconds, the level tells
    # better when it began and ended.
    max_backdating: float = 3.0
    max_trimming: float = 1.5
    lost_seconds: float = 10.0  # This much video with no audio means that the sound has stopped.


@dataclass(frozen=True)
class SceneTuning:
    """How scores become scenes."""

    step_seconds: float = 2.0
    forgetting: float = 0.15  # A step's weight in the running mean, which so spans about 13 s.
    min_seconds: float = 30.0  # From one scene's opening to the next one's.
    hold: float = 0.5  # A scene goes on at this share of its threshold, and of any rival's belief.


@dataclass(frozen=True)
class Tuning:
    """Every group of thresholds."""

    view: ViewTuning = ViewTuning()
    background: BackgroundTuning = BackgroundTuning()
    timeline: TimelineTuning = TimelineTuning()
    objects: ObjectTuning = field(default_factory=ObjectTuning)
    captions: CaptionTuning = CaptionTuning()
    check: CheckTuning = field(default_factory=CheckTuning)
    wording: WordingTuning = WordingTuning()
    questions: QuestionTuning = QuestionTuning()
    print: PrintTuning = PrintTuning()
    grounding: GroundingTuning = field(default_factory=GroundingTuning)
    loudness: LoudnessTuning = LoudnessTuning()
    sounds: SoundTuning = SoundTuning()
    scenes: SceneTuning = SceneTuning()
    speech: SpeechTuning = field(default_factory=SpeechTuning)

    def changed(self, name: str, value: object) -> Self:
        """A copy with one setting, named as "sounds.leak", replaced."""
        group, _, setting = name.partition(".")
        return replace(self, **{group: replace(getattr(self, group), **{setting: value})})


TUNING = Tuning()
