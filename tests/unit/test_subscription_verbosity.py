"""How much of a camera's events one subscriber is sent."""

import pytest

from earsight_protos import earsight_pb2 as pb
from earsight_protos.flat import event_of
from earsight_server.cameras.subscription import Subscription
from earsight_server.events.cursors import cursor
from earsight_server.events.kinds import kind_of, words_of
from earsight_server.events.store import MemoryStore

EVENTS = [
    pb.Caption(id=1, start=0, text="first"),
    pb.Sound(id=2, start=1, label="Dog"),
    pb.Scene(id=3, start=2, label="park"),
    pb.Sound(id=4, start=3, label="Siren", priority=pb.PRIORITY_DANGER),
    pb.Caption(id=5, start=6, text="soon"),
    pb.Caption(id=1, start=0, final=True, text="first ends"),
    pb.Status(code="blurred", text="Blurred."),
    pb.Caption(id=5, start=6, final=True, text="soon ends"),
    pb.Caption(id=6, start=16, text="later"),
]


def add(store, events):
    for event in events:
        seq = cursor(store.epoch, store.count + 1)
        store.add(pb.WatchResponse(seq=seq, **{kind_of(event).name: event}), None)


def subscribe(store, verbosity, after=""):
    return Subscription(store, after, lambda _: True, verbosity)


def news(subscription):
    responses = subscription.news(lambda _: pytest.fail("nothing was missed"))
    return [words_of(event_of(each)) for each in responses]


@pytest.mark.parametrize(
    ("verbosity", "expected"),
    [
        (pb.VERBOSITY_QUIET, ["Siren", "Blurred."]),
        (pb.VERBOSITY_BRIEF, ["first", "Dog", "Siren", "first ends", "Blurred.", "later"]),
        (pb.VERBOSITY_NORMAL, [words_of(each) for each in EVENTS]),
    ],
)
def test_each_verbosity_is_sent_its_share(verbosity, expected):
    subscription = subscribe(store := MemoryStore(7, 100, 0), verbosity)
    add(store, EVENTS)
    assert news(subscription) == expected


def test_one_that_resumes_more_quietly_still_sees_what_was_open_close():
    add(store := MemoryStore(7, 100, 0), EVENTS)
    subscription = subscribe(store, pb.VERBOSITY_QUIET, after=cursor(7, 5))
    assert news(subscription) == ["first ends", "Blurred.", "soon ends"]
