"""What a caption claims, and how it is mended."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from earsight_models.scores.chair import Chair
from earsight_server.inference.sentence import whole_sentences
from earsight_server.pipeline.grounding.checking.claims import Kind, claims
from earsight_server.pipeline.grounding.checking.grammar import split_words
from earsight_server.pipeline.grounding.checking.mending import mended
from earsight_server.pipeline.questions.prose import last_sentence, of_the_scene


def claimed(text, *kinds):
    found = claims(split_words(text))
    return [each.noun.name for each in found if each.kind in (kinds or [Kind.THING])]


@pytest.mark.parametrize(
    ("text", "things"),
    [
        ("Two men are eating hot dogs.", ["man", "hot dog"]),
        ("An orange cat and an orange.", ["cat", "orange"]),
        ("A baby elephant at a bus stop.", ["elephant"]),
        ("A bus stops at a train station.", ["bus"]),
        ("A baseball player on a baseball field.", ["player"]),
        ("A room with no people.", []),
        ("She holds a teddy bear's basket.", ["person", "teddy bear", "basket"]),
    ],
)
def test_only_things_that_are_said_to_be_there_are_claimed(text, things):
    assert claimed(text) == things


@pytest.mark.parametrize(
    ("text", "harms"),
    [
        ("A man is being shot in the back.", ["gun"]),
        ("A car is on fire after a crash.", ["fire", "crash"]),
        ("A man is hitting another man.", ["violent fight"]),
        ("A woman is bleeding.", ["injured person"]),
        ("A fire hydrant near a dead tree.", []),
        ("A close-up shot of a boy shooting a basketball.", []),
        ("A man is hitting a ball.", []),
        ("Waves crashing on a beach.", []),
    ],
)
def test_harm_is_told_from_harmless_uses_of_its_words(text, harms):
    assert claimed(text, Kind.HARM) == harms
    assert not {*harms} & {*claimed(text, Kind.NOUN)}


@pytest.mark.parametrize(
    ("text", "absent", "rest"),
    [
        ("A man is sitting at a desk with a laptop.", "laptop", "A man is sitting at a desk."),
        (
            "A man is holding a red phone in a kitchen.",
            "phone",
            "A man is holding something in a kitchen.",
        ),
        ("A man is using a phone on a busy street.", "phone", "A man on a busy street."),
        ("A woman in a red and white suit is running.", "suit", "A woman is running."),
        ("A man and a dog are running.", "dog", "A man."),
        ("A dog is walking down a hallway.", "walking", "A dog in a hallway."),
        ("A man is kneeling next to a door.", "kneeling", "A man next to a door."),
        ("A man is sitting on a bed in a room.", "sitting", "A man in a room."),
        ("Two boys are playing a game of hockey.", "hockey", "Two boys."),
        ("A crowd is watching a soccer game.", "soccer", "A crowd is watching something."),
        ("Two golf players are walking.", "golf", "Two players are walking."),
        ("A man is sitting on the floor.", "sitting", "A man on the floor."),
        ("A helicopter is flying.", "helicopter", ""),
        ("A dog is sitting next to a black and white cat.", "cat", "A dog is sitting."),
        ("A cat is lying on top of a car.", "car", "A cat is lying."),
        ("A room with a bed, a chair, and a lamp.", "chair", "A room with a bed."),
        ("A dog walks with a woman in a red dress.", "woman", "A dog walks."),
        ("A man in a field is being shot in the back.", "gun", "A man in a field."),
        ("A tall man is holding a plate of pizza.", "pizza", "A tall man is holding something."),
        ("A man is watching a dog in a car.", "dog car", "A man is watching something."),
        ("A white car is driving on a road.", "car", ""),
        ("A black and white photo of a cat.", "cat", ""),
        ("There is a person at a table.", "person", ""),
    ],
)
def test_a_false_clause_is_cut_and_a_whole_sentence_is_left(text, absent, rest):
    assert mended(text, lambda claim: claim.noun.name not in absent.split()) == rest


WORDS = "a man dog is in on of and , holding sitting black fire room next to no".split()  # noqa: SIM905


@given(st.lists(st.sampled_from(WORDS), max_size=14), st.sets(st.sampled_from(WORDS)))
def test_whatever_is_left_is_borne_out_and_a_true_sentence_is_untouched(words, absent):
    text = " ".join(words)
    rest = mended(text, lambda claim: claim.noun.name not in absent)
    assert not absent & {*claimed(rest, *Kind)}
    assert mended(text, lambda _: True) == text


def test_a_sentence_is_whole_only_at_its_full_stop():
    assert whole_sentences("Dr. Li sits. It is 3.5 m long. He") == [
        "Dr. Li sits.",
        "It is 3.5 m long.",
    ]


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ("It rains. One man wears a hat, while the other man", "One man wears a hat."),
        ("It rains. In the background, a tall man", ""),
        ("The door has the number 12.", "The door has the number 12."),
        ("It rains.", ""),
    ],
)
def test_a_description_does_not_end_on_a_broken_clause(text, told):
    assert last_sentence(text) == told


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ("The image is taken from above.", ""),
        ("The bottle is about 1.5 inches tall.", ""),
        ("It looks like it might be a room.", ""),
        ("In the image, a dog sits.", "A dog sits."),
        ("A tree is on the left of the image.", "A tree is on the left."),
        ("The picture on the wall is red.", "The picture on the wall is red."),
    ],
)
def test_a_description_does_not_speak_of_the_image(text, told):
    assert of_the_scene(text) == told


def test_chair_counts_captions_with_an_object_that_neither_boxes_nor_people_name(tmp_path):
    (tmp_path / "names").write_text("person, man\ndog, puppy\nhot dog\ncouch, sofa\n")
    captions = ["Two men with hot dogs.", "A puppy on a sofa.", "A man and a dog.", "A wall."]
    labels = [{"person", "hot dog"}, {"dog"}, {"dog"}, {"dog"}]
    references = [["lunch"], ["a couch"], ["a pet"], ["a pet"]]
    scores = Chair(tmp_path / "names").scores(labels, references, captions)
    assert scores == {"absent_object": 25, "absent_people": 1, "true_object": 75}


def test_an_answer_neither_shows_an_image_nor_quotes_print():
    assert of_the_scene("The image shows a dark eye.") == "A dark eye."
    assert of_the_scene('A sign has the word "SCHOOL" on it.') == ""
