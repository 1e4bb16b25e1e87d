"""Where a spoken question is taken to end."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from earsight.glasses.recording import MAX_SECONDS, PATIENCE_SECONDS, RATE, Recording


def recorded(*parts, room=30, offset=0):
    """Each part is seconds and a level. Gives when it finished, and the seconds that are sent."""
    levels = np.concatenate([np.full(round(s * RATE), level) for s, level in (*parts, (13, 0))])
    noise = np.random.default_rng(0).standard_normal(len(levels))
    samples, recording = (np.maximum(levels, room) * noise + offset).astype("<i2"), Recording()
    for end in range(700, len(samples), 700):
        recording.add(samples[end - 700 : end].tobytes())
        if recording.is_finished:
            return end / RATE, len(recording.pcm()) / 2 / RATE


@settings(max_examples=15)
@given(st.floats(0, 3), st.floats(0.3, 3), st.sampled_from([0, 30, 600]), st.sampled_from([0, 900]))
def test_it_ends_a_second_after_the_last_word_in_any_room(wait, seconds, room, offset):
    words = (seconds, 4 * room + 100)
    ended, sent = recorded((wait, 0), words, (0.5, 0), words, room=room, offset=offset)
    assert 0.8 < ended - (wait + 2 * seconds + 0.5) < 1.05
    assert 0.25 < sent - (2 * seconds + 0.5) < 0.7


def test_a_click_is_no_question_and_all_is_sent_when_no_voice_stands_out():
    assert recorded((0.05, 5000)) == pytest.approx([PATIENCE_SECONDS] * 2, abs=0.1)


def test_talk_that_never_pauses_is_cut_off():
    assert recorded(*[(0.3, 3000), (0.2, 0)] * 40)[0] == pytest.approx(MAX_SECONDS, abs=0.1)
