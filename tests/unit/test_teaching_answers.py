"""How a lesson's answers are spelt, numbered and kept."""

import json
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from earsight_models.teaching.answers import FORMAT, AnswerFile
from earsight_models.teaching.classifier import NONE
from earsight_server.errors import BadSetup
from tests.support.paths import RELEASED

LATER = 2**62  # When a sheet was saved.


@pytest.fixture
def path(tmp_path):
    return tmp_path / "answers.json"


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        (["Dog", "DOG.", " dog! ", "Dog。"], "Dog"),
        (["Door  bell.", "DOOR BELL", "doorbell", "Door-bell"], "Door bell"),
        (["None.", "NONE", "none of these.", "-", "Nothing", "N/A"], NONE),
        (["Skip.", "?", "not sure"], ""),
    ],
)
def test_a_name_has_one_spelling(typed, meant, path):
    for number, text in enumerate(typed):
        AnswerFile(path).record({str(number): text})
    assert list(AnswerFile(path).stored.answers.values()) == [meant] * len(typed)


@given(st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from(["X", "Y", "Z", "none"]))))
def test_no_correction_changes_a_names_number(tmp_path_factory, answers):
    path, numbers = tmp_path_factory.mktemp("work") / "answers.json", {}
    for clip, label in answers[:8]:
        AnswerFile(path).record({clip: label})
        for name, number in AnswerFile(path).labels.items():
            assert numbers.setdefault(name, number) == number
    assert len(set(numbers.values())) == len(numbers)


def test_a_sheet_changes_the_pages_answer_only_by_a_later_edit(path):
    AnswerFile(path).record({"a": "Dog"})
    assert AnswerFile(path).record_sheet({"a": "Cat", "b": "Cat"}, saved_at=0) == ["a"]
    assert AnswerFile(path).record_sheet({"a": "cat"}, LATER) == ["a"]  # Only saved again.
    assert AnswerFile(path).stored.answers == {"a": "Dog", "b": "Cat"}
    assert AnswerFile(path).record_sheet({"a": "Fox", "b": "Fox"}, LATER) == []
    assert AnswerFile(path).stored.answers == {"a": "Fox", "b": "Fox"}


def test_released_answers_are_kept_whole_and_an_old_sheet_does_not_undo_them(path):
    shutil.copyfile(RELEASED / "home/earsight-teach/answers.json", path)
    old = json.loads(path.read_text())
    clip = next(iter(old["answers"]))
    assert AnswerFile(path).labels == {"Kettle": 1, "Doorbell": 2}
    assert AnswerFile(path).record_sheet({clip: "Kettle"}, saved_at=0) == [clip]
    assert (old | {"format": FORMAT}).items() <= json.loads(path.read_text()).items()


def test_a_later_format_is_left_alone(path):
    path.write_text(json.dumps({"format": FORMAT + 1, "lesson": "a", "answers": {}}))
    with pytest.raises(BadSetup, match=f"format {FORMAT + 1}"):
        AnswerFile(path)
