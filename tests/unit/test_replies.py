"""Which of an answer's words are told, and what a subscriber is sent."""

import re
from itertools import accumulate, pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from earsight_protos import earsight_pb2 as pb
from earsight_server.cameras.subscription import Subscription
from earsight_server.events.cursors import cursor
from earsight_server.events.store import MemoryStore
from earsight_server.media.framing import Framing
from earsight_server.pipeline.questions.prose import Prose


def told(reply, text, chance=lambda token: 0.9):
    texts, tokens = [], re.findall(r" ?(?:[a-zA-Z]+|\S)", text)
    for token, written in zip(tokens, accumulate(tokens), strict=True):
        if not reply.add(written, chance(token)):
            return [*texts, reply.finish(False)]
        texts.append(reply.text)
    return [*texts, reply.finish(True)]


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        (" Red.", "Red."),
        (" A man sits. He has a hat. It is red. More", "A man sits. He has a hat."),
        (" He holds a small thing, possibly a gun.", "He holds a small thing."),
        (" A cat sits. It is likely asleep.", "A cat sits."),
        (" A cat sits on a mat and a cat sits on a mat and a cat", "A cat sits on a mat."),
    ],
)
def test_prose_ends_before_it_runs_on_guesses_or_loops(text, wanted):
    assert told(Prose(2, wary=True), text)[-1] == wanted


def test_what_the_model_is_unsure_of_is_not_told():
    def numbers(token):
        return 0.3 if token.strip().isdigit() else 0.9

    assert told(Prose(2, True), " There are at least 10 people.", numbers)[-1] == ""


@given(
    st.lists(st.sampled_from(["a", "cat", "is", "red.", "sits,", "on", "likely", "4", '"', "mat"])),
    st.randoms(),
)
def test_a_word_that_has_been_told_is_never_taken_back(words, random):
    reply = Prose(2, wary=True)
    texts = told(reply, " ".join(words), lambda _: random.random())
    assert all(later.startswith(earlier) for earlier, later in pairwise(texts))


@given(st.lists(st.sampled_from(["event", "read", "leave"])), st.integers(1, 5))
def test_a_subscriber_gets_every_event_once_and_in_order_or_is_told_that_it_has_not(steps, kept):
    def missed(seq):
        return pb.WatchResponse(seq=seq)

    history, got = MemoryStore(7, kept, 0), []
    subscription = Subscription(history, "", bool)
    last = subscription.seq
    for step in [*steps, "read"]:
        if step == "event":
            sound = pb.Sound(id=history.count + 1, final=True)
            history.add(pb.WatchResponse(sound=sound, seq=cursor(7, sound.id)), None)
        elif step == "leave":
            subscription = Subscription(history, last, bool)
        for response in subscription.news(missed) if step == "read" else ():
            got.append(response.sound.id or None)
            last = response.seq
    assert ([0, *got])[-1] == history.count
    assert all(None in (a, b) or b == a + 1 for a, b in pairwise([0, *got]))
    assert (numbers := [each for each in got if each]) == sorted(set(numbers))


corners = st.tuples(st.floats(0, 1), st.floats(0, 1))


@given(st.tuples(corners, corners, corners), st.integers(8, 80))
def test_nothing_under_a_mask_is_left(triangle, size):
    weights = np.random.default_rng(0).dirichlet([1, 1, 1], 200)
    x, y = (weights @ np.array(triangle) * size).astype(int).clip(0, size - 1).T
    pixels = np.zeros((size, size, 3), np.uint8)
    pixels[y, x] = 255
    assert not Framing(masks=(triangle,)).masked(pixels).any()
