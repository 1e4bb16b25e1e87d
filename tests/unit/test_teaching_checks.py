"""What happens once a sound has a name: inheritance, follow-up questions, tunes and accuracy."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from earsight_models.teaching.classifier import NONE
from earsight_models.teaching.methods import METHODS, Pool
from earsight_models.teaching.neighbours import ENOUGH, NEAR, Neighbours, squared_distances
from earsight_models.teaching.recogniser import accuracies
from earsight_models.teaching.tunes import BANDS, Tune, TuneCheck, repeated
from tests.support import chimes
from tests.support.media import RATE


def on_a_circle(*groups):
    """Points round each angle, in degrees, as many as is given beside it."""
    rng = np.random.default_rng(0)
    angles = np.radians(np.concatenate([rng.normal(angle, 1, count) for angle, count in groups]))
    return np.stack([np.cos(angles), np.sin(angles)], 1).astype(np.float32)


def test_the_far_edge_of_a_named_cluster_is_asked_about_and_inherits_nothing():
    points = on_a_circle((0, 30), (20, 5), (-30, 5), (150, 30))
    truth = ["Doorbell"] * 30 + [NONE] * 40
    answers = {0: "Doorbell", 69: NONE}
    [(_, first)] = Neighbours(points, answers).checks(["Doorbell"])
    assert (first[0] in range(35, 40), first[1] in range(30, 35)) == (True, True)
    while asked := dict(Neighbours(points, answers).checks(["Doorbell"]))["Doorbell"]:
        assert all(truth[c] == label for c, label in Neighbours(points, answers).labels().items())
        answers |= {clip: truth[clip] for clip in asked}
    assert ENOUGH <= list(answers.values()).count("Doorbell") < 30


@given(
    st.integers(0, 99), st.dictionaries(st.integers(0, 39), st.sampled_from(["A", "B", NONE, ""]))
)
def test_a_name_is_inherited_only_nearby_and_no_clip_is_asked_about_twice(seed, answers):
    points = np.random.default_rng(seed).normal(size=(40, 3))
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    neighbours = Neighbours(points, answers)
    for clip, label in neighbours.labels().items():
        givers = [each for each in answers if answers[each] == label]
        assert answers.get(clip, label) == label
        assert label == NONE or squared_distances(points[givers], points[clip]).min() <= NEAR
    checks = [own for _, own in neighbours.checks(neighbours.clusters)]
    for asked in [*checks, neighbours.unfamiliar(np.arange(20, 40), 5)]:
        assert len(set(asked) - set(answers)) == len(asked)


def test_each_new_kind_of_sound_gets_a_question():
    points = on_a_circle((0, 20), (90, 20), (40, 10), (200, 2), (0, 5))
    asked = Neighbours(points, {0: "Doorbell", 20: NONE}).unfamiliar(np.arange(40, 57), 2)
    assert sorted(np.digitize(asked, [40, 50, 52])) == [1, 2]


def test_answers_of_none_do_not_flatter_a_sounds_accuracy():
    kinds = [0] * 16 + [1] * 3 + [2, 3, 4]
    views, tunes = np.eye(5, dtype=np.float32)[kinds, None], np.zeros((22, 2 * BANDS), np.float32)
    answers = dict(enumerate([NONE] * 16 + ["Bell"] * 3 + ["Motley"] * 2 + ["Once"]))
    bell, motley, once = accuracies(Pool(METHODS["embedding"], views, 5, tunes), answers)
    assert (bell, motley) == (("Bell", 3, 3, 0, 19), ("Motley", 0, 2, 0, 20))
    assert "100%, likely 53% to 100%" in str(bell)
    assert "too few" in str(bell)
    assert str(once).startswith("Not tested")


def tunes_of(sounds, rng):
    slots = chimes.recording([each.samples for each in sounds], rng).reshape(len(sounds), -1)
    return torch.from_numpy(Tune().of(slots[:, : round((chimes.ONSET + 1.4) * RATE)]))


@pytest.mark.parametrize("seed", range(4))
def test_a_tune_is_known_in_any_room_and_none_of_its_near_misses_is(seed):
    bell = chimes.ding_dong(rng := np.random.default_rng(seed))
    check = TuneCheck([repeated(tunes_of([bell] * 4, rng)), torch.zeros(0, 2 * BANDS)])
    scores = check(tunes_of([bell] * 5 + list(chimes.similar(bell, rng).values()), rng))
    assert (scores[:, 0] > 0.5).tolist() == [True] * 5 + [False] * 7
    assert scores[:, 1].min() == 1


def test_one_name_can_have_two_tunes_and_a_sound_that_varies_has_none():
    rng = np.random.default_rng(0)
    bells = [chimes.ding_dong(rng) for _ in range(6)]
    assert len(repeated(tunes_of(bells[:2] * 3, rng))) == 2
    assert len(repeated(tunes_of(bells, rng))) == 0
    assert len(repeated(torch.from_numpy(Tune().of(rng.random((4, 2 * RATE), np.float32))))) == 0
