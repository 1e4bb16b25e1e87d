"""The policies that turn scores into sounds and scenes."""

from itertools import count, pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from earsight_protos import bundle_pb2 as bundle
from earsight_protos.earsight_pb2 import PRIORITY_DANGER, SoundOptions
from earsight_server.config.tuning import TUNING
from earsight_server.errors import BadInput
from earsight_server.media.audio import HOP_SAMPLES, HOP_SECONDS
from earsight_server.pipeline.audio import scenes
from earsight_server.pipeline.audio.labels import SoundLabels
from earsight_server.pipeline.audio.loudness import Level, Loudness
from earsight_server.pipeline.audio.sounds import SoundEvents


def label(name, parent="", seconds=0.5, **more):
    return bundle.SoundLabel(name=name, parent=parent, threshold=0.3, min_seconds=seconds, **more)


MODEL = bundle.SoundModel(
    labels=[
        label("Animal", seconds=1.5, role=bundle.LABEL_ROLE_BROAD),
        label("Dog", "Animal"),
        label("Bark", "Dog"),
        label("Howl", "Dog"),
        label("Cat", "Animal"),
        label("Speech"),
        label("Slam", certain=0.7),
        label("Smoke detector, smoke alarm", seconds=0.75, danger=True),
        label("Silence", role=bundle.LABEL_ROLE_UNTOLD),
    ]
)
TAUGHT = bundle.SoundModel(labels=[label("Doorbell")])
NAMES = [each.name.split()[0] for each in [*MODEL.labels, *TAUGHT.labels]]
QUIET, BARK = [{}] * 12, [{"Animal": 0.95, "Dog": 0.9, "Bark": 0.7, "Howl": 0.2}] * 8


def told(windows, level=Level.RAISED, taught=TAUGHT, **options):
    events = SoundEvents(SoundLabels(MODEL, [taught], SoundOptions(**options)), count(1).__next__)
    found = []
    for number, window in enumerate(windows, 1):
        scores = np.array([window.get(name, 0) for name in NAMES], np.float32)
        own = window.get("level", level if window else Level.STEADY)
        found += events.add(number * HOP_SECONDS, scores, own)
    return [*found, *events.finish()]


def labels(windows, **options):
    return [event.label for event in told(windows, **options) if event.final]


def test_a_bark_is_one_event_under_its_most_specific_label():
    opened, closed = told(QUIET + BARK + QUIET)
    assert (opened.label, opened.end, closed.start, closed.end) == ("Bark", 3.5, 3, 5)


@pytest.mark.parametrize(
    ("scores", "wanted"),
    [
        ({"Animal": 0.9, "Dog": 0.9, "Bark": 0.2}, ["Dog"]),
        ({"Animal": 0.9, "Dog": 0.1}, ["Animal"]),
        ({"Dog": 0.9, "Cat": 0.5}, ["Dog"]),
        ({"Dog": 0.9, "Speech": 0.9}, ["Dog", "Speech"]),
        ({"Doorbell": 0.6, "Speech": 0.9}, ["Doorbell"]),
        ({"Doorbell": 0.9, "Smoke": 0.4}, ["Doorbell", "Smoke detector, smoke alarm"]),
        ({"Silence": 1}, []),
    ],
)
def test_labels_that_compete_for_one_sound(scores, wanted):
    assert sorted(labels([scores] * 12)) == wanted


def test_a_taught_sound_takes_its_name_from_the_models_own_unless_that_is_a_danger():
    cat, smoke = (bundle.SoundModel(labels=[label(name)]) for name in ("cat", MODEL.labels[7].name))
    assert labels([{"Cat": 0.9}] * 8, taught=cat) == []
    assert labels([{"Doorbell": 0.9}] * 8, taught=cat) == ["cat"]
    assert len(labels([{"Smoke": 0.9}] * 8, taught=smoke)) == 1


def test_a_danger_does_not_hide_a_sound_that_begins_later():
    assert len(labels([{"Smoke": 0.9}] * 8 + [{"Smoke": 0.9, "Speech": 0.5}] * 8)) == 2


def test_a_second_guess_at_a_sound_that_goes_on_raises_no_event():
    assert labels([{"Cat": 0.6}] * 8 + [{"Cat": 0.4, "Speech": 0.5}] * 8) == ["Cat"]


def test_one_slam_and_a_beeping_alarm_are_each_one_event_and_a_blip_is_none():
    beeps = [{"Smoke": 0.5}, {"Smoke": 0.5}, {}, {}] * 8
    windows = [{"Slam": 0.8}, *QUIET, *beeps, *QUIET, {"Dog": 0.9}, *QUIET, {"Slam": 0.4}]
    assert labels(windows) == ["Slam", "Smoke detector, smoke alarm"]


def test_a_danger_goes_out_first():
    windows = [{"Smoke": 0.5}, *[{"Smoke": 0.5, "Doorbell": 0.9}] * 2]
    assert [event.priority == PRIORITY_DANGER for event in told(windows)[:2]] == [True, False]


def test_steady_background_must_score_higher_unless_it_is_a_danger():
    assert labels([{"Cat": 0.5}] * 12, level=Level.STEADY) == []
    assert labels([{"Cat": 0.7}] * 12, level=Level.STEADY) == ["Cat"]
    assert labels([{"Smoke": 0.4}] * 12, level=Level.STEADY) != []


def test_the_level_fixes_a_span_that_the_model_is_late_for():
    late = [{"level": Level.RAISED}] * 4 + [{"Cat": 0.9}] * 4
    _, closed = told(QUIET + late + [{"Cat": 0.9, "level": Level.FALLEN}] * 3 + QUIET)
    assert (closed.start, closed.end) == (3, 5)


@pytest.mark.parametrize(
    ("options", "wanted"),
    [
        ({"labels": [" dog"]}, ["Dog"]),
        ({"labels": ["Animal"]}, ["Animal"]),
        ({"labels": ["Cat", "Doorbell"]}, []),
        ({"labels": ["Howl"], "thresholds": {"Howl": 0.1}}, ["Howl"]),
        ({"thresholds": {"Animal": 1}}, []),
        ({"thresholds": {"Animal": 1, "Bark": 0.5}}, ["Bark"]),
    ],
)
def test_a_client_chooses_labels_and_thresholds(options, wanted):
    assert labels(BARK, **options) == wanted


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"labels": ["smoke alam"]}, "did you mean 'Smoke detector, smoke alarm'"),
        ({"labels": ["Silence"]}, "no sound 'Silence'"),
        ({"thresholds": {"Dog": 50}}, "is 50"),
        ({"thresholds": {"Dog": float("nan")}}, "is nan"),
    ],
)
def test_a_bad_choice_is_refused_with_its_cause(options, cause):
    with pytest.raises(BadInput, match=cause):
        told([], **options)


WINDOW = st.dictionaries(st.sampled_from(NAMES), st.sampled_from([0.2, 0.4, 0.9]), max_size=3)


@given(st.lists(st.tuples(WINDOW, st.sampled_from(Level), st.integers(1, 10)), max_size=25))
def test_every_sound_opens_once_and_ends_by_itself(spells):
    windows = [{**scores, "level": level} for scores, level, n in spells for _ in range(n)]
    events = told([*windows, *QUIET, *BARK])
    for number in {event.id for event in events}:
        assert [event.final for event in events if event.id == number] == [False, True]
    assert all(0 <= event.start < event.end for event in events)
    assert [(event.label, event.final) for event in events[-2:]] == [
        ("Bark", False),
        ("Bark", True),
    ]


def test_the_gate_tells_silence_from_noise_and_a_knock_from_both():
    rng, gate = np.random.default_rng(0), Loudness()
    levels = [gate.add(rng.normal(0, rms, HOP_SAMPLES)) for rms in [0.01, 0.01, 0.1, 0.01, 0, 0]]
    assert " ".join(each.name for each in levels) == "STEADY STEADY RAISED FALLEN FALLEN SILENT"


def told_scenes(steps):
    places = [bundle.SoundLabel(name=name, threshold=0.6) for name in ("Rain", "Street")]
    events = scenes.SceneEvents(places, count(1).__next__)
    times = TUNING.scenes.step_seconds * np.arange(1, len(steps) + 1)
    return [
        *(e for t, s in zip(times, steps, strict=True) for e in events.add(t, s)),
        *events.finish(),
    ]


def test_a_scene_outlasts_what_passes_through_it():
    rain, street = np.eye(2)
    closed = [
        e for e in told_scenes([rain] * 20 + [street] * 3 + [rain] * 17 + [street] * 20) if e.final
    ]
    assert [(e.label, e.start, e.end) for e in closed] == [("Rain", 0, 80), ("Street", 80, 120)]


@given(
    st.lists(st.tuples(st.sampled_from([(1, 0), (0, 1), (0, 0)]), st.integers(1, 15)), max_size=20)
)
def test_scenes_change_rarely_and_never_overlap(spells):
    events = told_scenes([np.array(scores) for scores, n in spells for _ in range(n)])
    assert [event.final for event in events] == [False, True] * (len(events) // 2)
    assert all(b.end - a.end >= TUNING.scenes.min_seconds for a, b in pairwise(events[::2]))
    assert all(a.start < a.end <= b.start for a, b in pairwise(events[1::2]))
