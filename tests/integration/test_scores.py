"""Caption scores, and dense ones."""

import json
import os
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from earsight_models.data.video import Event
from earsight_models.scores.captions import Scorer
from earsight_models.scores.dense import best_in_order, dense_scores
from tests.support.running import earsight, in_process

CAT, DOG = ("A grey cat sleeps on the sofa.",), ("Two dogs run along a beach.",)
TRUTH = {"v": [Event(CAT, 0, 10), Event(DOG, 10, 20)]}


@pytest.fixture(scope="module")
def scorer():
    scorer = Scorer()
    assert scorer.has_java, "the tests need Java: see docs/development.md"
    return scorer


def test_the_scores_are_coco_captions(data):
    folder = data / "coco-scores"
    files = (folder / "res.json", "--references", folder / "gts.json")
    scores = in_process("eval", "captions", *files, "--tokenised")
    expected = json.loads((folder / "expected.json").read_text())
    for name in ("Bleu_1", "Bleu_2", "Bleu_3", "Bleu_4", "METEOR", "ROUGE_L", "CIDEr"):
        assert scores[name.lower()] == pytest.approx(100 * expected[name], abs=1e-3)


def test_odd_characters_do_not_shift_captions_against_their_references(scorer):
    texts = ["A\rcat\u2028sits ||| down.", "A dog, running!", "Two\x0cbirds sing."]
    scores = scorer([[text] for text in texts], texts)
    assert (scores["rouge_l"], scores["meteor"]) == pytest.approx((100, 100))


def test_without_java_it_says_so_and_gives_the_rest(tmp_path):
    (tmp_path / "said.json").write_text(json.dumps({"a": CAT, "b": DOG}))
    arguments = ("captions", tmp_path / "said.json", "--references", tmp_path / "said.json")
    result = earsight("eval", *arguments, env=os.environ | {"PATH": str(tmp_path)})
    scores = json.loads(result.stdout)
    assert "Java is not installed" in result.stderr
    assert (scores["meteor"], scores["rouge_l"]) == (None, 100)


def test_dense_scores_average_over_thresholds_and_count_unanswered_videos(scorer):
    perfect = dense_scores(TRUTH, TRUTH, scorer)
    names = ("meteor", "precision", "recall", "soda")
    assert [perfect[name] for name in names] == pytest.approx([100] * 4)
    # At tIoU 0.6, it matches at two of the four thresholds.
    loose = dense_scores({"v": [Event(CAT, 0, 6)]}, TRUTH | {"unanswered": TRUTH["v"]}, scorer)
    assert [loose[name] for name in names] == pytest.approx([25, 25, 12.5, 20])


def test_only_soda_minds_that_an_event_is_told_again_and_again(scorer):
    scores = dense_scores({"v": TRUTH["v"] * 4}, TRUTH, scorer)
    assert (scores["meteor"], scores["soda"]) == pytest.approx((100, 40))


@given(arrays(float, st.tuples(st.integers(0, 4), st.integers(1, 4)), elements=st.floats(0, 1)))
def test_the_best_match_in_order_is_the_best_of_all(worth):
    sums = [
        worth[list(rows), list(columns)].sum()
        for count in range(1, min(worth.shape) + 1)
        for rows in combinations(range(worth.shape[0]), count)
        for columns in combinations(range(worth.shape[1]), count)
    ]
    assert np.isclose(best_in_order(worth), max(sums, default=0))
