import pytest

from earsight_server.pipeline.grounding.nouns import read_noun
from earsight_server.pipeline.grounding.vocabulary import VOCABULARY


@pytest.mark.parametrize(
    ("phrase", "name", "labels", "exact"),
    [
        ("People", "person", {"person"}, True),
        ("anyone", "person", {"person"}, True),
        ("a group of cows", "cow", {"cow"}, True),
        ("my mobile phone", "mobile phone", {"cell phone"}, True),
        ("any bikes", "bike", {"bicycle", "motorcycle"}, True),
        ("hot dogs", "hot dog", {"hot dog"}, True),
        ("the teddy bear", "teddy bear", {"teddy bear"}, True),
        ("wine glasses", "wine glass", {"wine glass"}, True),
        ("the red buses", "red bus", {"bus"}, False),
        ("women", "woman", {"person"}, False),
        ("a police officer", "police officer", {"person"}, False),
        ("men with a dog", "man with a dog", {"person"}, False),
        ("the bus stop", "bus stop", set(), False),
        ("my glasses", "glasses", set(), False),
        ("it", "", set(), False),
        ("", "", set(), False),
    ],
)
def test_a_phrase_is_about_its_head_noun(phrase, name, labels, exact):
    noun = read_noun(phrase)
    assert (noun.name, noun.labels, noun.exact) == (name, labels, exact)


@pytest.mark.parametrize(
    ("phrase", "one", "many"),
    [
        ("umbrellas", "an umbrella", "umbrellas"),
        ("the stairs", "stairs", "stairs"),
        ("children in hats", "a child in hats", "children in hats"),
        ("someone", "a person", "people"),
        ("boxes", "a box", "boxes"),
        ("puppies", "a puppy", "puppies"),
    ],
)
def test_a_noun_is_said_in_either_number(phrase, one, many):
    assert (read_noun(phrase).one, read_noun(phrase).many) == (one, many)


def test_every_known_name_is_read_back_from_its_plural():
    for name in VOCABULARY:
        assert read_noun(read_noun(name).many).name == name
