"""Which words of a caption are taken for guesses."""

import numpy as np
import pytest

from earsight_server.config.tuning import TUNING
from earsight_server.inference.choices import Choice, ChosenText
from earsight_server.pipeline.grounding.checking.claims import claims
from earsight_server.pipeline.grounding.checking.grammar import split_words
from earsight_server.pipeline.grounding.checking.guesses import Guesses
from earsight_server.pipeline.grounding.lexicon import ACTIONS, NOUNS
from earsight_server.pipeline.grounding.nouns import read_noun
from earsight_server.pipeline.grounding.opinion import Opinion


def ranked(names, ranks):
    """Those that have no rank given come last."""
    logits = {name: -place - 1.0 for place, name in enumerate(n for n in names if n not in ranks)}
    return Opinion(logits | {n: 0.5 - rank for n, rank in ranks.items() if n in names})


def judged(text, word, chance, rivals=None, **ranks):
    choices = {word: Choice(word, chance, rivals or {})} if chance else {}
    opinions = [ranked(names, ranks) if ranks else Opinion({}) for names in (NOUNS, ACTIONS)]
    [claim] = [each for each in claims(split_words(text)) if each.word == word]
    return Guesses(choices, *opinions, TUNING.check.words), claim


@pytest.mark.parametrize(
    ("text", "word", "chance", "ranks", "is_guess"),
    [
        ("A man is eating bread.", "bread", 0.25, {"bread": 12}, True),
        ("A man is eating bread.", "bread", 0.1, {"bread": 2}, False),
        ("A man is eating bread.", "bread", 0.9, {"bread": 300}, False),
        ("A man is playing hockey.", "hockey", 0.25, {"hockey": 9}, False),
        ("A man is playing hockey.", "hockey", 0.9, {"golf": 1, "hockey": 2}, True),
        ("A man is diving.", "diving", 0.4, {"diving": 25}, True),
        ("A man is lying.", "lying", 0.1, {"lying": 60}, False),
        ("A man on a road.", "road", 0.2, {"road": 90, "highway": 1}, False),
        ("A man in a shirt.", "shirt", 0.4, {"shirt": 300}, False),
        ("A man with a theremin.", "theremin", 0.1, {"person": 1}, True),
        ("A man with a theremin.", "theremin", 0.4, {"person": 1}, False),
        ("A helicopter is flying.", "helicopter", 0.2, {"helicopter": 80}, True),
        ("A helicopter is flying.", "helicopter", 0.2, {"helicopter": 10}, False),
        # A captioner that tells no chances, and a bundle that stores no such words:
        ("A man is playing a guitar.", "guitar", None, {"guitar": 200}, True),
        ("A man is playing a guitar.", "guitar", None, {"guitar": 20}, False),
        ("A man is playing a guitar.", "guitar", 0.1, {}, True),
        ("A man is playing a guitar.", "guitar", None, {}, False),
    ],
)
def test_a_guess_is_neither_sure_nor_a_good_fit(text, word, chance, ranks, is_guess):
    guesses, claim = judged(text, word, chance, **ranks)
    assert guesses.is_guess(claim) == is_guess


@pytest.mark.parametrize(
    ("chance", "rivals", "rank", "is_sure"),
    [
        (0.4, {"man": 0.4, "person": 0.5}, 12, True),
        (0.4, {"man": 0.4, "table": 0.5}, 12, False),
        (0.99, {"man": 0.99}, 50, False),
        (None, None, 1, False),
    ],
)
def test_the_detector_is_spared_only_where_writer_and_view_agree(chance, rivals, rank, is_sure):
    guesses, claim = judged("A man is here.", "man", chance, rivals, person=rank)
    assert guesses.is_beyond_doubt(claim) == is_sure


def test_each_noun_of_the_lexicon_is_read_as_itself():
    assert [noun for noun in NOUNS if read_noun(noun).name != noun] == []


def test_a_words_chance_is_that_of_all_its_tokens_where_it_first_comes():
    tokens = [" A", " w", "ok", ",", " a", " pan"]
    chances = np.full((6, 6), 0.1) + np.diag([0.8, 0.4, 0.4, 0.4, 0.2, 0.4])
    choices = [Choice.likeliest(row, lambda ids: tokens[ids[0]]) for row in chances]
    text = ChosenText.of("A wok.", choices)
    assert text == "A wok."
    assert [text.choices[word].chance for word in ("a", "wok")] == pytest.approx([0.9, 0.25])
    assert text.choices["wok"].rivals["pan"] == pytest.approx(0.1)
