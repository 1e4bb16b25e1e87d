"""Sentences and view conditions."""

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter

from earsight_server.config.tuning import TUNING
from earsight_server.inference.sentence import Sentence
from earsight_server.media.picture import Picture
from earsight_server.pipeline.view import View, ViewMonitor
from tests.support import disturbances, media


def written(text, stop_chances=None):
    sentence, words = Sentence(), text.split()
    for i, word in enumerate(words):
        upcoming = f" {words[i + 1]}" if word is not words[-1] and i + 1 < len(words) else ""
        if sentence.ends_at(" ".join(words[: i + 1]), (stop_chances or {}).get(word, 0), upcoming):
            break
    return sentence.text


@pytest.mark.parametrize(
    ("text", "stop_chances", "wanted"),
    [
        ("a dog runs. It is brown.", {}, "A dog runs."),
        ("A sign for St. Mary Road.", {}, "A sign for St. Mary Road."),
        (
            "A man is sitting on a red sofa with a cat.",
            {"sofa": 0.3},
            "A man is sitting on a red sofa.",
        ),
        ("Two boys are playing a new video game", {"video": 0.4, "game": 0.9}, None),
        ("A bowl of soup and a spoon and a spoon and a spoon", {"soup": 0.01}, "A bowl of soup."),
    ],
)
def test_a_caption_is_one_whole_sentence(text, stop_chances, wanted):
    assert written(text, stop_chances) == (wanted or f"{text}.")


@given(st.lists(st.text("abc,", min_size=1, max_size=4).map("x".__add__), min_size=1, max_size=40))
def test_a_caption_is_never_long_or_unfinished(words):
    text = written(" ".join(words))
    assert len(text.split()) <= TUNING.wording.max_words
    assert text.endswith(".")


def view(pixels):
    return View.of(Picture(av.VideoFrame.from_ndarray(pixels.clip(0, 255).astype(np.uint8))))


NOISE = np.random.default_rng(0).normal(0, 4, (media.HEIGHT, media.WIDTH, 3))


@pytest.mark.parametrize(
    ("change", "condition"),
    [
        (lambda photo: photo, "clear"),
        (lambda photo: photo * 0.3, "clear"),
        (lambda photo: photo * 0.03 + NOISE, "too_dark"),
        (lambda photo: np.array([150, 40, 30]) + NOISE, "covered"),
        (lambda photo: gaussian_filter(photo, (15, 15, 0)) + NOISE, "blurred"),
    ],
)
def test_an_unusable_view_is_recognised(change, condition):
    assert view(change(media.photo("coffee"))).condition == condition


def test_noise_and_exposure_are_no_change_but_a_small_thing_is():
    photo = media.photo("chelsea")
    assert view(photo * 0.85 + NOISE).change_from(view(photo)) < TUNING.view.changed_above
    visited = photo.copy()
    visited[100:125, 100:112] = 255
    assert view(visited).change_from(view(photo)) > TUNING.view.changed_above


def test_a_bad_spell_is_reported_once_and_a_blink_not_at_all():
    views = ["clear", "too_dark", "clear", *["too_dark", "covered"] * 4, *["clear"] * 3]
    condition = ViewMonitor()
    reports = [condition.add(step / 2, name) for step, name in enumerate(views)]
    assert list(filter(None, reports)) == [(1.5, "too_dark"), (5.5, "clear")]


@pytest.mark.parametrize("name", ["coffee", "chelsea", "astronaut", "rocket"])
def test_infrared_is_the_same_view_unless_something_has_come(name):
    day, *_, night = disturbances.infrared(media.photo(name), 41)
    assert view(night).is_relit(view(day))
    night[100:148, 60:84] = media.photo("camera")[60:108, 100:124]
    assert not view(night).is_relit(view(day))
