"""What holds now, of all that a stream has told."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from earsight_protos import earsight_pb2 as pb
from earsight_protos.flat import event_of
from earsight_protos.statuses import MEANINGS, Code, status
from earsight_server.events.kinds import SPANS
from earsight_server.events.standing import Standing


def span(kind, id, final=False):
    return pb.WatchResponse(**{kind: {"id": id, "final": final}})


def report(code):
    return pb.WatchResponse(status=status(code, 0))


def after(*responses):
    standing = Standing()
    for response in responses:
        standing.add(response)
    return standing


@pytest.mark.parametrize("kind", SPANS)
def test_a_span_stands_until_its_closing_which_gives_the_opening_back(kind):
    standing = after(span(kind, 1), span(kind, 2))
    assert standing.add(span(kind, 1, final=True)) == span(kind, 1)
    assert standing.add(span(kind, 3, final=True)) is None
    assert list(standing) == [span(kind, 2)]


def test_a_fault_stands_until_the_next_status_on_its_topic():
    standing = after(report(Code.TOO_DARK), report(Code.NO_SOUND), span("scene", 1))
    assert standing.add(report(Code.COVERED)) == report(Code.TOO_DARK)
    assert list(standing) == [report(Code.NO_SOUND), span("scene", 1), report(Code.COVERED)]
    assert standing.spans == [span("scene", 1)]
    standing.add(report(Code.CLEAR))
    assert (standing.fault("view"), standing.fault("sound")) == ("", "no_sound")


def test_a_camera_that_comes_back_has_none_of_its_old_views_faults():
    standing = after(report(Code.BLURRED), report(Code.OFFLINE))
    assert list(standing) == [report(Code.OFFLINE)]
    standing.add(report(Code.ONLINE))
    assert list(standing) == []


def test_an_answer_closes_no_span_that_has_its_id_and_passing_events_do_not_stand():
    others = [pb.WatchResponse(**{kind: {}}) for kind in ("ready", "scores", "heartbeat")]
    answers = [span("answer", 1, final=True), span("answer", 2)]
    standing = after(span("sound", 1), *others, *answers, report(Code.MISSED))
    assert list(standing) == [span("sound", 1)]


def subject(response):
    event = event_of(response)
    return MEANINGS[event.code].topic if response.HasField("status") else event.id


def lasts(response):
    event = event_of(response)
    return MEANINGS[event.code].is_fault if response.HasField("status") else not event.final


histories = st.lists(
    st.builds(span, st.sampled_from(SPANS), st.integers(1, 4), st.booleans())
    | st.builds(report, st.sampled_from(Code))
)


@given(histories)
def test_what_stands_is_the_last_word_on_each_subject_in_the_order_of_telling(history):
    last_words = [
        each
        for at, each in enumerate(history, 1)
        if subject(each) not in map(subject, history[at:])
    ]
    assert list(after(*history)) == [each for each in last_words if lasts(each)]


@given(histories, histories)
def test_a_latecomer_who_is_sent_what_stands_goes_on_as_one_who_heard_it_all(past, future):
    assert list(after(*after(*past), *future)) == list(after(*past, *future))
