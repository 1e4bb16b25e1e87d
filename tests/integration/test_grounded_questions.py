"""Is there, how many and where: from a question's words to its answer."""

import json

import numpy as np
import pytest
from PIL import Image

from tests.support import media
from tests.support.running import in_process
from tests.support.tiny_witnesses import PATCHES


def person_on_the_left():
    pixels = np.array(media.photo("brick"))
    height, width, _ = pixels.shape
    pixels[height // 4 : -height // 4, width // 20 : width // 4] = PATCHES["person"]
    return pixels


def asked(client, pixels, question):
    told = client.describe(media.jpeg(pixels), question=question)
    return told.text, told.outcome


def test_an_answer_comes_with_the_box_that_bears_it_out(client):
    told = client.describe(media.jpeg(person_on_the_left()), question="Where is the person?")
    [box] = told.boxes
    assert (told.text, told.outcome) == ("On your left.", "answered")
    assert box == pytest.approx((0.05, 0.25, 0.25, 0.75), abs=0.04)


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("How many people are there?", ("I see one person.", "answered")),
        ("Is there a dog?", ("No. I don't see a dog.", "absent")),
        ("Where is the door?", ("I don't see a door.", "absent")),
    ],
)
def test_each_question_is_answered_from_what_is_there(client, question, answer):
    assert asked(client, person_on_the_left(), question) == answer


def test_eval_marks_answers_against_the_labels(models, tmp_path):
    Image.fromarray(person_on_the_left()).save(tmp_path / "a.png")
    rows = [{"file": "a.png", "boxes": [["person", x, 0.5, 0.2, 0.5]]} for x in (0.15, 0.85)]
    (index := tmp_path / "stills.jsonl").write_text("\n".join(map(json.dumps, rows)))
    scores = in_process("eval", "location", "--stills", index, "--models", models)
    assert (scores["questions"], scores["groups"]["left"]["right"], scores["wrong"]) == (2, 1, 0.5)
    assert in_process("eval", "count", "--stills", index, "--models", models)["right"] == 1


@pytest.mark.parametrize(
    ("photo", "question", "answer"),
    [
        ("camera", "Is anyone there?", "Yes. I see a person"),
        ("chelsea", "Is anyone there?", "No. I see nobody."),
        ("brick", "How many people are there?", "I see nobody."),
        ("astronaut", "How many people are there?", "I see one person."),
        ("coffee", "Where is the door?", "I don't see a door."),
        ("rocket", "Is there a rocket?", "Yes. I see a rocket."),
        ("chelsea", "Is there a dog?", "No. I don't see a dog."),
    ],
)
def test_the_real_models_say_only_what_is_there(full_client, photo, question, answer):
    assert asked(full_client, media.photo(photo), question)[0].startswith(answer)


@pytest.mark.parametrize(("photo", "thing"), [("coffee", "cup"), ("rocket", "rocket")])
def test_the_real_models_tell_left_from_right(full_client, photo, thing):
    pixels = np.hstack([media.photo(photo), *[media.photo("brick")] * 2])
    question = f"Where is the {thing}?"
    assert asked(full_client, pixels, question) == ("On your left.", "answered")
    assert asked(full_client, pixels[:, ::-1].copy(), question) == ("On your right.", "answered")
