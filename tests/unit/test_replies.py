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
from earsight_server.pipeline.questions.intents import Intent, intent_of
from earsight_server.pipeline.questions.reply import Prose, Quotation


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
    assert told(Quotation(), 'The best way home"', lambda _: 0.2)[-1] == ""
    assert told(Quotation(), 'Wet floor" and "More"')[-1] == 'The text says "Wet floor".'
    wanted = 'The text says "Shake well and take one". I can\'t make out the rest.'
    assert told(Quotation(), 'Shake well and take one 50 mg"', numbers)[-1] == wanted


@given(
    st.lists(st.sampled_from(["a", "cat", "is", "red.", "sits,", "on", "likely", "4", '"', "mat"])),
    st.booleans(),
    st.randoms(),
)
def test_a_word_that_has_been_told_is_never_taken_back(words, reading, random):
    reply = Quotation() if reading else Prose(2, wary=True)
    texts = told(reply, " ".join(words), lambda _: random.random())
    assert all(later.startswith(earlier) for earlier, later in pairwise(texts))


@pytest.mark.parametrize(
    ("question", "kind"),
    [
        (" What\u2019s in front of me? ", Intent.DESCRIPTION),
        ("Can I cross now?", Intent.SAFETY),
        ("Can you read this label", Intent.READING),
        ("Can you see a door?", Intent.YES_OR_NO),
        ("Can you tell me the colour?", Intent.OPEN),
        ("Is it red or green?", Intent.OPEN),
        ("What colour is the sign?", Intent.OPEN),
    ],
)
def test_questions_are_sorted(question, kind):
    assert intent_of(question) == kind


@pytest.mark.parametrize(
    "question",
    [
        *("Is the road clear?", "Can I go now?", "Is the way ahead clear?", "any cars coming"),
        *("OK to walk?", "Is the light green?", "What colour is the traffic light?", "road empty?"),
        *(
            "Tell me if I may proceed",
            "Is there a step?",
            "Has the bus stopped?",
            "Am I at the kerb?",
        ),
        *(
            "Is anyone coming?",
            "Is there a bicycle on the path?",
            "Is the stove off?",
            "Go or wait?",
        ),
    ],
)
def test_whatever_a_wearer_would_move_on_is_declined(question):
    assert intent_of(question) == Intent.SAFETY


@pytest.mark.parametrize("question", ["Is it good?", "Anything there?", "Is there anything near?"])
def test_a_question_that_names_nothing_gets_no_yes_or_no(question):
    assert intent_of(question) == Intent.UNKNOWABLE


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
