"""How speech is cut, timed and believed, with a script in place of the models."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from earsight_models.scores.speech import edit_distance
from earsight_server.config.tuning import TUNING
from earsight_server.inference.speech.padding import PLACE_SAMPLES, PLACES, padded
from earsight_server.inference.speech.tokens import aligned, chosen, repeated_tail
from earsight_server.inference.speech.transcript import Transcript, Word
from earsight_server.media.audio import HOP_SAMPLES, HOP_SECONDS, SAMPLE_RATE
from earsight_server.pipeline.speech.belief import is_believed
from earsight_server.pipeline.speech.sentences import best_cut, sentence_starts
from earsight_server.pipeline.speech.utterances import Utterances

WORD_SECONDS = 0.3
WORD = np.random.default_rng(0).normal(0, 0.05, round(WORD_SECONDS * SAMPLE_RATE)).clip(-0.4, 0.4)


def sound_of(gaps):
    """Each word is a burst, whose middle sample is its number. A gap follows it."""
    parts = [np.zeros(SAMPLE_RATE)]
    for number, gap in enumerate(gaps, 1):
        parts += [word := WORD.copy(), np.zeros(round(gap * SAMPLE_RATE))]
        word[len(word) // 2] = number
    return np.concatenate([*parts, np.zeros(SAMPLE_RATE)]).astype(np.float32)


def told(gaps, stops=(), most_words=None, doubted=lambda words: False, added=0):
    """Each event, with the time of its telling."""

    def write(request):
        assert len(request.samples) < (TUNING.speech.longest_seconds + 1) * SAMPLE_RATE
        if before := request.before:
            heard = before.samples[before.samples >= 1].astype(int).tolist()
            assert heard == numbers_in(before)
        places = np.flatnonzero(request.samples >= 1)[:most_words]
        numbers = request.samples[places].astype(int)
        words = [
            Word(f" {number}{'.' * (number in stops)}", max(place / SAMPLE_RATE - 0.1, 0))
            for number, place in zip(numbers, places, strict=True)
        ]
        return Transcript(words, "en", no_speech=2.0 * doubted(words), noise=0)

    utterances = Utterances(write, "", itertools.count(1).__next__, TUNING.speech)
    sound = sound_of(gaps) + added
    hops = sound[: len(sound) // HOP_SAMPLES * HOP_SAMPLES].reshape(-1, HOP_SAMPLES)
    events = [
        ((number + 1) * HOP_SECONDS, event)
        for number, hop in enumerate(hops)
        for event in utterances.add(number * HOP_SECONDS, hop, 1.0)
    ]
    return events + [(len(sound) / SAMPLE_RATE, event) for event in utterances.finish()]


def finals(events):
    return [event for _, event in events if event.final]


def numbers_in(event):
    return [int(word.rstrip(".")) for word in event.text.split()]


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    st.lists(st.sampled_from([0.075] * 30 + [0.3, 0.5, 1.0]), min_size=1, max_size=30),
    st.sets(st.integers(1, 90), max_size=6),
)
def test_every_word_is_told_once_however_the_speech_is_cut(gaps, stops):
    events = told(gaps := gaps * 3, stops)
    said = finals(events)
    written = [number for each in said for number in numbers_in(each)]
    assert written == [*range(1, len(gaps) + 1)]
    assert [(e.id, e.final) for _, e in events] == [(e.id, f) for e in said for f in (False, True)]
    assert len({each.id for each in said}) == len(said)
    assert all(a.start < a.end <= b.start for a, b in itertools.pairwise(said))


@pytest.mark.parametrize("count", [18, 54])
def test_what_whisper_leaves_unwritten_is_heard_again(count):
    said = finals(told([0.075] * count, most_words=9))
    written = [number for each in said for number in numbers_in(each)]
    # Less at the end is too like a breath or an echo.
    assert len(written) >= count - TUNING.speech.unwritten_seconds / (WORD_SECONDS + 0.075)
    assert written == [*range(1, len(written) + 1)]


def test_a_bang_loses_none_of_the_words_before_it():
    bang = np.zeros(len(sound_of(gaps := [0.1] * 6)), np.float32)
    bang[round(3.4 * SAMPLE_RATE) :][: len(WORD)] = -np.abs(1000 * WORD)
    assert [each.text for each in finals(told(gaps, added=bang))] == ["1 2 3 4 5 6"]


def test_words_come_soon_after_the_start_and_the_pause_with_tight_times():
    (began, _), (ended, first), _, (_, second) = told([0.1] * 4 + [1.3] + [0.1] * 3)
    assert [first.start, first.end, second.start] == pytest.approx([1, 2.9, 4.2], abs=0.03)
    assert began - first.start < 0.8
    assert ended - first.end < 0.9


def test_each_sentence_is_an_event_unless_it_is_very_short():
    said = finals(told([0.1] * 12, stops={1, 6}))
    assert [each.text for each in said] == ["1. 2 3 4 5 6.", "7 8 9 10 11 12"]
    assert [said[0].end, said[1].start] == pytest.approx([3.3, 3.4], abs=0.03)


def test_first_words_that_turn_out_to_be_noise_are_closed_without_text():
    opening, closing = (each for _, each in told([0.1] * 6, doubted=lambda words: len(words) > 3))
    assert (opening.text, closing.text, closing.id, closing.final) == ("1", "", opening.id, True)


def timed(text):
    return [Word(f" {word}", float(second)) for second, word in enumerate(text.split())]


def test_a_title_ends_no_sentence():
    assert [*sentence_starts(timed("Ask Mrs. Hale first. Is she in? Good"), 1)] == [0, 4, 7]


@pytest.mark.parametrize(
    ("text", "index"), [("a b. c d, e f g", 2), ("a b c d, e f g", 4), ("a b c d e f. g", 3)]
)
def test_a_cut_is_after_a_sentence_or_a_clause_or_where_it_is_quietest(text, index):
    assert best_cut(timed(text), 1, 5, lambda each: abs(each - 3)) == index


@pytest.mark.parametrize(
    ("text", "signs", "score", "believed"),
    [
        ("That agent is already logged on.", (0.51, 0.05, -0.11, False), 1.0, True),
        ("Tuesday.", (0.36, 0.07, -0.58, False), 0.6, True),
        ("Thank you!", (0.19, 0.15, -0.75, False), 0.2, False),  # A sneeze.
        ("you", (0.81, 0.58, -1.84, False), 0.9, False),  # A breath.
        ("1.5-2.5-2", (0.43, 0.09, -0.86, True), 0.9, False),  # Running water.
        ("...", (0.1, 0.0, -0.1, False), 1.0, False),
    ],
)
def test_what_whisper_writes_for_noise_is_not_believed(text, signs, score, believed):
    assert is_believed(Transcript(timed(text), "en", *signs), score, TUNING.speech) == believed


@given(st.lists(st.integers(0, 50), min_size=1, max_size=12))
def test_any_loop_is_found(turn):
    assert any(repeated_tail([99, *(turn * 20)[:length]]) for length in range(4 * len(turn) + 16))


def test_what_people_repeat_is_no_loop():
    assert not any(repeated_tail([7, 8] * count) for count in range(7))  # "No, no, no, ..."


def test_a_close_second_token_wins_if_it_leads_on_better():
    chances = {(): [0.5, 0.4, 0.01], (0,): [0.3, 0.3, 0.35]}

    def scores(tokens):
        return np.log(chances.get(tokens, [0.01, 0.01, 0.98]))

    assert [chosen(scores, 2, 9, ahead)[0] for ahead in (False, True)] == [(0,), (1,)]


def test_a_token_is_never_timed_before_an_earlier_one():
    attention = np.eye(6)[[1, 3, 0, 5]] * [[1], [1], [0.6], [1]]
    attention[2, 4] = 0.4
    assert aligned(attention).tolist() == [1, 3, 4, 5]


@given(st.integers(0, PLACES * PLACE_SAMPLES), st.sets(st.integers(0, PLACES - 1)))
def test_the_places_that_are_computed_stand_for_all_and_hold_the_sound(length, sinks):
    samples, places, counts = padded(np.ones(length, np.float32), [*sinks])
    alone = set(places[counts == 1])
    assert (counts.sum(), samples.sum(), len(samples) % PLACE_SAMPLES) == (PLACES, length, 0)
    assert alone >= {*sinks, *range(len(samples) // PLACE_SAMPLES)}


@pytest.mark.parametrize(
    ("written", "spoken", "errors"),
    [("kitten", "sitting", 3), ("", "abc", 3), ("abc", "", 3), ("bcd", "abcde", 2), ("a", "a", 0)],
)
def test_word_errors_count_changes_additions_and_losses(written, spoken, errors):
    assert edit_distance([*written], [*spoken]) == errors
