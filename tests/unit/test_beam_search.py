"""Beam search, the choice of steps, and overlapping proposals."""

from itertools import pairwise, product

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from earsight_protos.bundle_pb2 import Search
from earsight_server.inference.sentence import unlooped
from earsight_server.inference.small_captioners.beam_search import beam_search
from earsight_server.inference.small_captioners.inputs import clip_inputs, steps_of
from earsight_server.pipeline.video.overlapping import proposals

START, END, UNKNOWN, WORDS = 0, 1, 2, 6
SEEDS = st.integers(0, 2**16)


def chain(seed, clips=1):
    """For each clip, the log probability of a word, given the two before it."""
    chances = np.random.default_rng(seed).dirichlet([0.4] * WORDS, (clips, WORDS, WORDS))
    return np.log(chances + 1e-9).astype(np.float32)


def search(table, clips, **settings):
    def next_words(words, before, memory):
        return table[memory["clip"], before, words], words

    first, memory = np.full(len(clips), START), {"clip": np.array(clips)[:, None]}
    settings = Search(end=END, unsaid=[START, UNKNOWN], **settings)
    return beam_search(next_words, first, memory, settings)


@given(SEEDS)
def test_a_wide_enough_search_finds_the_likeliest_caption(seed):
    table = chain(seed)

    def score(caption):
        words = (START, START, *caption, END)
        return sum(table[0, *words[at : at + 3]] for at in range(len(words) - 2))

    captions = [each for length in (1, 2, 3) for each in product((3, 4, 5), repeat=length)]
    assert search(table, [0], beams=40, max_words=3) == [max(captions, key=score)]


@given(SEEDS, st.integers(1, 5), st.sampled_from([0, 1.5]))
def test_a_clips_caption_does_not_depend_on_its_batch(seed, beams, bonus):
    table, settings = chain(seed, 4), {"beams": beams, "max_words": 6, "word_bonus": bonus}
    alone = [search(table, [clip], **settings)[0] for clip in range(4)]
    assert search(table, range(4), **settings) == alone
    assert all(1 <= len(words) <= 6 and min(words) > UNKNOWN for words in alone)


@given(SEEDS)
def test_a_model_that_would_loop_repeats_no_phrase(seed):
    table = chain(seed)
    table[..., END] = -50
    [words] = search(table, [0], beams=3, max_words=12, unrepeated=2)
    assert len(set(pairwise(words))) == len(words) - 1


def test_a_served_caption_is_cut_where_it_loops():
    assert unlooped("a man in a suit and a man in a suit") == "a man in a suit"
    assert unlooped("a man talks to a man") == "a man talks to a man"


@given(st.integers(1, 40), st.floats(-2, 25), st.floats(0, 25), st.integers(1, 12))
def test_a_span_always_gives_evenly_spaced_steps_of_its_own(count, start, length, frames):
    steps = steps_of(range(count), start, start + length, lambda step: step / 2)
    inputs = clip_inputs(lambda _, at: np.array([at + 1.0]), ["appearance"], steps, frames)
    chosen = inputs["appearance"][inputs["mask"] > 0, 0] - 1
    assert 0 < len(set(chosen)) == min(len(steps), frames)
    assert set(chosen) <= set(steps) <= set(range(count))
    assert not inputs["appearance"][inputs["mask"] == 0].any()
    assert len(chosen) == 1 or np.ptp(np.diff(chosen)) <= 1


def test_a_spans_score_is_the_product_of_both_directions_and_spans_may_overlap():
    ahead, back = np.zeros((2, 10, 2))
    ahead[5, 0], back[2, 0] = 0.9, 0.8  # Steps 2 to 5.
    ahead[8, 1], back[1, 1] = 0.9, 0.9  # Steps 1 to 8.
    ahead[9, 0] = 0.9  # The backward pass does not bear this one out.
    found = proposals(ahead, back, [2, 4], 0.5)
    assert [(round(score, 2), steps) for score, steps in found] == [
        (0.81, range(1, 9)),
        (0.72, range(2, 6)),
    ]
    assert len(proposals(ahead, None, [2, 4], 0.5)) == 3
    assert [each.steps for each in proposals(ahead, back, [2, 4], 0.99)] == [range(1, 9)]
    assert [each.steps for each in proposals(ahead[:2], back[:2], [2, 4], 0.5)] == [range(2)]
