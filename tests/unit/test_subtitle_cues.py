"""Where subtitles are broken, and when each is shown."""

import unicodedata
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from earsight.output.cues import Cue, description_cues, dialogue_cues
from earsight.output.line_breaks import broken, width

WORDS = ["the", "and", "kettle", "Mr.", "boiled,", "slowly.", "Why?", "x"]
PIECES = [*WORDS, "今日は", "公園", "。", "「", "กิน", "เล่น", "é", "안녕", "!", " "]
texts = st.one_of(
    st.lists(st.sampled_from(PIECES), max_size=60).map(" ".join),
    st.lists(st.sampled_from(PIECES), max_size=40).map("".join),
    st.text(max_size=100),
)
sentences = st.lists(st.sampled_from(WORDS), min_size=1, max_size=40).map(" ".join)
spans = st.lists(st.tuples(st.floats(0, 5), st.floats(0, 20), sentences), max_size=8)


def letters(texts):
    return "".join("".join(texts).split())


@given(texts)
def test_any_text_fits_two_lines_of_42_and_loses_nothing(text):
    subtitles = broken(text)
    assert all(1 <= len(lines) <= 2 for lines in subtitles)
    assert all(0 < len(line) <= width(line) <= 42 for lines in subtitles for line in lines)
    assert letters(line for lines in subtitles for line in lines) == letters([text])


@pytest.mark.parametrize(
    "marked",
    [
        "Who is at the door?",
        "We had been waiting for hours, / and nobody had come to tell us why.",
        "A woman in an orange space suit / is smiling in front of a flag.",
        "I left the keys on the kitchen table. | "
        "Could you ask Mr. Smith to bring them / when he comes round this evening?",
        "Vous avez vraiment fait tout cela ? / Quelle bonne surprise !",
        "今天天气非常好\uff0c/ 所以我和朋友一起去附近的公园散步。",
        "友達と一緒に近くの公園へ行って/ アイスクリームを食べました",
    ],
)
def test_a_break_falls_where_a_reader_would_pause(marked):
    expected = [[line.strip() for line in each.split("/")] for each in marked.split("|")]
    assert broken(marked.replace("/ ", "").replace("| ", "")) == expected


def test_a_thai_vowel_stays_with_its_consonant():
    for lines in broken("วันนี้อากาศดีมากฉันจึงไปเดินเล่นที่สวนสาธารณะกับเพื่อน" * 4):
        for line in lines:
            assert unicodedata.category(line[0]) == "Lo"
            assert line[-1] not in "เแโใไ"


@given(spans)
def test_dialogue_is_whole_in_order_and_on_time(spoken):
    utterances, now = [], 0
    for pause, seconds, text in spoken:
        utterances.append(Cue(now + pause, now := now + pause + seconds + 0.2, text))
    cues = dialogue_cues(utterances)
    assert letters(cue.text for cue in cues) == letters(each.text for each in utterances)
    assert all(0.099 < cue.end - cue.start < 7.001 for cue in cues)
    assert all(one.end <= other.start for one, other in pairwise(cues))


def test_quick_words_stay_on_in_the_pause_after_them_and_slow_ones_are_cut_in_time():
    quick = "I never said that she took the money."
    first, second = dialogue_cues([Cue(0, 1, quick), Cue(9, 9.2, "No.")])
    assert (first.start, first.end) == (0, pytest.approx(len(quick) / 17))
    assert (second.start, second.end) == (9, 10)
    assert [cue.start for cue in dialogue_cues([Cue(0, 1, quick), Cue(1, 2, "No.")])] == [0, 1.5]
    slow = dialogue_cues([Cue(0, 12, "Breathe in very slowly, and then breathe out again.")])
    assert [cue.text for cue in slow] == ["Breathe in very slowly,", "and then breathe out again."]
    assert slow[-1].end == 12


@given(spans)
def test_descriptions_never_overlap_however_their_events_do(seen):
    cues = description_cues(Cue(start, start + seconds, text) for start, seconds, text in seen)
    assert bool(cues) == bool(seen)
    assert all(cue.start < cue.end for cue in cues)
    assert all(one.end <= other.start for one, other in pairwise(cues))


def test_each_part_of_a_long_text_in_brackets_has_its_own():
    cues = description_cues([Cue(0, 9, f"[{'A long description. ' * 6}]")])
    assert len(cues) > 1
    assert all(cue.text[0] + cue.text[-1] == "[]" for cue in cues)
    assert max(len(line) for cue in cues for line in cue.text.splitlines()) <= 42
