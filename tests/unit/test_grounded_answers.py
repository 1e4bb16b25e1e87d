"""How the two witnesses are weighed, and how what they found is said and scored."""

from pathlib import Path

import pytest

from earsight_models.data import questions
from earsight_models.scores import answers
from earsight_protos import earsight_pb2 as pb
from earsight_server.config.grounding_tuning import GroundingTuning
from earsight_server.inference.detector import Detection
from earsight_server.media.box import Box
from earsight_server.pipeline.grounding.evidence import Finding
from earsight_server.pipeline.grounding.nouns import read_noun
from earsight_server.pipeline.grounding.opinion import Opinion
from earsight_server.pipeline.grounding.vocabulary import VOCABULARY
from earsight_server.pipeline.grounding.weighing import Verdict, countable, weigh_box, weigh_part
from earsight_server.pipeline.questions.answerers.counting import Counting
from earsight_server.pipeline.questions.answerers.location import Location
from earsight_server.pipeline.questions.answerers.presence import Presence

TUNING = GroundingTuning()
LEFT, AHEAD, RIGHT = Box(0, 0, 0.2, 1), Box(0.4, 0, 0.6, 1), Box(0.8, 0, 1, 1)
PRESENT, ABSENT, UNSURE = Verdict.PRESENT, Verdict.ABSENT, Verdict.UNSURE


def opinion(prominences):
    return Opinion(dict.fromkeys(VOCABULARY, -12.0) | {n: p - 12 for n, p in prominences.items()})


def found(phrase, *boxes, verdict=PRESENT, **more):
    objects = tuple(Detection(box, "any", 0.99) for box in boxes)
    return Finding(read_noun(phrase), verdict, objects, **{"place": next(iter(boxes), None)} | more)


@pytest.mark.parametrize(
    ("phrase", "label", "score", "prominences", "verdict"),
    [
        ("a car", "car", 0.99, {"car": 9}, PRESENT),
        ("a car", "car", 0.3, {"car": 9}, PRESENT),
        ("a car", "car", 0.2, {"car": 1}, ABSENT),
        ("a car", "car", 0.5, {"car": 4.5}, UNSURE),
        ("anyone", "person", 0.89, {"person": 5, "laptop": 12}, PRESENT),
        ("a phone", "cell phone", 1.0, {"cell phone": 2, "car": 9}, ABSENT),
        ("a red car", "car", 0.99, {"car": 9, "red car": 11}, PRESENT),
        ("a red car", "car", 0.99, {"car": 9, "red car": 7}, UNSURE),
        ("a red car", "car", 0.99, {"car": 9, "red car": 5}, ABSENT),
    ],
)
def test_a_box_needs_both_witnesses(phrase, label, score, prominences, verdict):
    seen = Detection(LEFT, label, score)
    assert weigh_box(read_noun(phrase), seen, opinion(prominences), TUNING) == verdict


def test_any_car_is_no_sign_of_a_red_one():
    noun = read_noun("a red car")
    assert weigh_part(noun, opinion({"car": 10, "red car": 8})) < 0
    assert weigh_part(noun, opinion({"car": 10, "red car": 12})) == 12


def test_an_arm_is_not_counted_and_a_child_in_arms_is():
    whole, inside = Detection(LEFT, "person", 0.999), Box(0.05, 0.3, 0.15, 0.6)
    assert len(countable([whole, Detection(inside, "person", 0.9)], TUNING)) == 1
    assert len(countable([whole, Detection(inside, "person", 0.99)], TUNING)) == 2
    assert len(countable([whole, Detection(RIGHT, "person", 0.9)], TUNING)) == 2


@pytest.mark.parametrize(
    ("answerer", "finding", "text"),
    [
        (Presence, found("anyone", LEFT), "Yes. I see a person on your left."),
        (Presence, found("cows", LEFT, RIGHT), "Yes. I see cows."),
        (Presence, found("stairs", place=AHEAD), "Yes. I see stairs."),
        (Counting, found("people", AHEAD), "I see one person."),
        (Counting, found("people", *[LEFT] * 12), "I see about 12 people."),
        (Counting, found("buses", LEFT, RIGHT, maybe_more=True), "I see at least two buses."),
        (Location, found("the door", place=RIGHT), "On your right."),
        (Location, found("my cup", AHEAD), "Ahead."),
        (Location, found("chairs", RIGHT, LEFT, LEFT), "Two on your left and one on your right."),
    ],
)
def test_what_is_found_is_said_with_its_boxes(answerer, finding, text):
    boxes = [each.box for each in finding.objects]
    assert answerer.tell(finding) == (text, pb.OUTCOME_ANSWERED, boxes)


@pytest.mark.parametrize("answerer", [Presence, Counting, Location])
def test_no_number_or_place_is_given_for_what_is_absent_or_in_doubt(answerer):
    text, outcome, boxes = answerer.tell(found("the door", verdict=ABSENT))
    assert (text.removeprefix("No. "), outcome, boxes) == (
        "I don't see a door.",
        pb.OUTCOME_ABSENT,
        [],
    )
    doubt = answerer.tell(found("the door", verdict=UNSURE, place=LEFT))
    assert doubt[:2] == ("I can't tell.", pb.OUTCOME_UNSURE)


def test_things_without_boxes_are_not_counted():
    finding = found("doors", place=LEFT)
    assert Counting.tell(finding).outcome == pb.OUTCOME_UNSURE
    assert answers.said_count(finding) is None


def test_a_second_side_or_none_is_marked_wrong():
    findings = found("cup", LEFT), found("cup", LEFT, RIGHT), found("cup", verdict=ABSENT)
    marks = [answers.mark(answers.said_side(each), "left") for each in findings]
    assert marks == ["right", "wrong", "wrong"]


def test_the_absent_thing_that_is_asked_for_is_the_likeliest_one():
    held = [["fork"], ["fork", "knife"], ["fork", "knife"], ["bus", "fork"]]
    photos = [questions.Photo(Path(f"{n}.jpg"), [(e, LEFT) for e in h]) for n, h in enumerate(held)]
    yes, no, *_ = questions.presence(photos, least_area=0.01)
    assert (yes.noun, yes.truth, no.noun, no.truth) == ("fork", "yes", "knife", "no")
