"""Answers about what was said, from a stream's own events."""

import pytest

from earsight_protos import earsight_pb2 as pb
from earsight_server.config.tuning import TUNING
from earsight_server.events.recent import RecentEvents
from earsight_server.pipeline.questions.answerers.past import Missed, Said
from earsight_server.pipeline.questions.inquiry import Inquiry, Past, PreparedInquiry

SPOKEN = [
    pb.Speech(id=1, start=1, end=2, final=True, text="Hello."),
    pb.Speech(id=2, start=8, end=10, final=True, text="Well, who is it?"),
    pb.Speech(id=3, start=15, end=16, text="Thank"),
    pb.Speech(id=3, start=15, end=16, final=True),  # It was not speech after all.
]


def told(answerer, events, hears=True, transcribes=True):
    recent = RecentEvents()
    for event in events:
        recent.add(event)
    inquiry = Inquiry(None, past=Past(recent, 20, hears, transcribes))
    [reply] = answerer(None, TUNING).replies(PreparedInquiry(inquiry, "", []))
    return reply


def test_the_last_words_are_given_whole_and_as_someone_elses():
    assert told(Said, SPOKEN).text == "10 seconds ago, someone said: Well, who is it?"


def test_a_recap_says_once_that_someone_spoke():
    assert told(Missed, SPOKEN).text == "Someone spoke, 10 seconds ago."


@pytest.mark.parametrize(
    ("hears", "transcribes", "outcome"),
    [
        (True, True, pb.OUTCOME_ABSENT),
        (True, False, pb.OUTCOME_DECLINED),
        (False, True, pb.OUTCOME_UNUSABLE),
    ],
)
def test_silence_is_told_from_speech_that_is_off_and_from_no_sound(hears, transcribes, outcome):
    assert told(Said, [], hears, transcribes).outcome == outcome
