"""Stored events: lists, summaries, expiry and recovery, in a real database."""

import asyncio
import tempfile
from contextlib import closing
from datetime import datetime
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from earsight.times import read_time
from earsight_protos import earsight_pb2 as pb
from earsight_protos.statuses import status
from earsight_server.cameras.subscription import Subscription, wanted_by
from earsight_server.config.search_tuning import SearchTuning
from earsight_server.errors import BadInput
from earsight_server.events.cursors import cursor
from earsight_server.events.store import MemoryStore
from earsight_server.history import expiry, reading, vectors, writing
from earsight_server.history.meaning import read_query
from tests.support.stored import MANIFEST, NOON, Stored

DANGER = pb.PRIORITY_DANGER


def span(kind, id, start, end=None, **fields):
    return kind(id=id, start=start, end=end or start + 1, final=end is not None, **fields)


@pytest.fixture
def store(tmp_path):
    with closing((made := Stored(tmp_path)).db):
        yield made


@pytest.fixture
def day(store):
    store.add(span(pb.Object, 1, 0, label="car", score=0.9, zones=["drive"]))
    store.add(span(pb.Caption, 2, 60, text="A cat."))
    store.add(span(pb.Caption, 2, 60, 70, text="A man walks by."))
    store.add(span(pb.Caption, 3, 80, text="A ghost."))
    store.add(span(pb.Caption, 3, 80, 81, text="A ghost.", retracted=True))
    store.add(span(pb.Object, 4, 120, 130, label="person", score=0.7, zones=["porch"]))
    store.add(span(pb.Sound, 5, 180, 182, label="Bark", score=0.6))
    store.add(status("offline", 600))
    store.add(status("online", 1800))
    store.add(span(pb.Sound, 1, 2400, 2435, label="Siren", score=0.8, priority=DANGER), "yard")
    store.add(span(pb.Speech, 2, 2500, 2502, text='Say "NOT" OR near(x) *'), "yard")
    return store


@pytest.mark.parametrize(
    ("wanted", "expected"),
    [
        ({"types": ["caption"]}, ["A man walks by."]),
        ({"words": ["person"]}, ["A man walks by."]),
        ({"words": ["cat"]}, []),
        ({"labels": ["dog"]}, ["Bark"]),
        ({"dangers_only": True}, ["Siren"]),
        ({"objects": ["vehicle"]}, ["car"]),
        ({"zones": ["porch"]}, ["person"]),
        ({"zones": ["porch"], "objects": ["car"]}, []),
        ({"zones": ["porch"], "types": ["object", "sound"]}, ["Siren", "Bark", "person"]),
        ({"types": ["sound"], "muted": ["Dog"]}, ["Siren"]),
        ({"types": ["object"], "min_score": 0.8}, ["car"]),
    ],
)
def test_a_filter_finds_what_was_last_told_of_each_event(day, wanted, expected):
    assert day.words(filter=wanted) == expected


def test_a_caller_gets_nothing_of_a_camera_that_it_may_not_see(day):
    assert len(day.events(may_see="yard".__eq__)) == 2
    assert "door" not in " ".join(day.answer(summary=True, may_see="yard".__eq__).summary)


@settings(max_examples=25)
@given(
    st.lists(st.tuples(st.integers(0, 600), st.none() | st.integers(1, 300)), max_size=12),
    st.integers(0, 700),
    st.integers(1, 400),
    st.integers(1, 4),
    st.booleans(),
)
def test_pages_hold_each_event_of_the_period_once_and_in_order(spans, since, length, size, forward):
    with tempfile.TemporaryDirectory() as folder, closing((store := Stored(Path(folder))).db):
        expected = []
        for id, (start, lasts) in enumerate(spans, 1):
            store.add(span(pb.Sound, id, start, lasts and start + lasts, label="Dog"))
            if start < since + length and (not lasts or start + lasts >= since):
                expected.append((start, id))
        found = store.events(
            since=since, until=since + length, page_size=size, oldest_first=forward
        )
        assert [(e.start, e.id) for e in found] == sorted(expected, reverse=not forward)


def test_a_summary_gives_dangers_then_arrivals_then_gaps(day):
    assert day.answer(summary=True, since=0, filter={"objects": ["person", "car"]}).summary == [
        "Danger at yard: Siren, at 12:40, for 35 s.",
        "At door, a car came at 12:00, and is still there; a person came at 12:02.",
        "Camera door was down for 20 min from 12:10.",
        "Nothing of yard is stored from before 12:40.",
    ]


def test_a_summary_tells_of_what_began_before_its_period(day):
    assert day.answer(summary=True, camera="door", since=900, until=1200).summary == [
        "At door, a car was already there.",
        "Camera door was down for 5 min from 12:15.",
    ]


def test_a_summary_of_many_events_is_as_short_as_one_of_few(store):
    for id in range(1, 201):
        store.add(span(pb.Object, id, 15 * id, 15 * id + 5, label="person"))
    assert store.answer(summary=True, since=15).summary == [
        "At door, a person came 200 times between 12:00 and 12:50."
    ]


def searched(store, text):
    return store.words(query=asyncio.run(read_query(text, MANIFEST, None, SearchTuning())))


def test_a_search_finds_other_forms_and_kinds_of_its_words(day):
    assert searched(day, "barking") == ["Bark"]
    assert searched(day, "Someone is WALKING") == ["A man walks by."]
    assert searched(day, "people") == ["person", "A man walks by."]
    assert searched(day, "ghost") == searched(day, "man running") == []


@pytest.mark.parametrize("text", ['"NOT" OR', "near(x) *", "words:not", "x'; --", "^say\0"])
def test_search_text_is_only_text(day, text):
    expected = [] if text == "words:not" else ['Say "NOT" OR near(x) *']
    assert searched(day, text) == expected


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"search": "x" * 201}, "200 characters"),
        ({"since": 5, "until": 5}, "before"),
        ({"page_size": 1001}, "1000 events"),
        ({"page_token": "-1"}, "token"),
        ({"filter": {"types": ["objekt"]}}, "did you mean 'object'"),
        ({"filter": {"labels": ["Dgo"]}}, "no sound 'Dgo'"),
    ],
)
def test_a_bad_request_is_told_its_cause(day, fields, cause):
    with pytest.raises(BadInput, match=cause):
        day.answer(**fields)


def run(store, steps):
    for _ in steps:
        store.db.commit()


def test_what_has_expired_is_in_no_file_and_what_is_open_stays(day):
    day.add(span(pb.Speech, 9, 5, 6, text="xylophonic secret"), jpeg=b"a private frame")
    assert b"xylophon" in day.on_disk()
    run(day, expiry.expire(day.db, 1000 * (NOON + 2000), 1e9))
    assert day.words()[1:] == ["Siren", "car"]
    for gone in (b"xylophon", b"private frame", b"walks", b"ghost"):
        assert gone not in day.on_disk()


def test_past_its_size_the_oldest_go_and_the_file_shrinks(store):
    for id in range(1, 601):
        store.add(span(pb.Sound, id, id, id + 1, label="Dog"), jpeg=bytes(3000))
    run(store, expiry.expire(store.db, 0, 1e6))
    assert len(store.on_disk()) < 1.1e6
    ids = [each.id for each in store.events()]
    assert len(ids) >= 100
    assert ids == [*range(600, 600 - len(ids), -1)]


def test_the_next_run_closes_what_was_open_when_the_server_was_last_alive(day):
    day.add(status("covered", 2900))
    with day.db:
        writing.mark_alive(day.db, ["door"], 1000 * (NOON + 3000))
        writing.close_last_run(day.db, ["door"], 8)
    [car] = day.events(filter={"objects": ["car"]})
    assert (car.final, car.end) == (True, 3000)
    assert day.answer(summary=True, camera="door", since=2700).summary[1:] == [
        "Camera door could not see for 1 min from 12:48.",
        "Camera door was down for 10 min from 12:50, and that goes on.",
    ]


@settings(max_examples=30)
@given(st.sets(st.integers(1, 6)), st.integers(0, 6))
def test_a_cursor_of_an_earlier_run_gets_the_rest_and_is_told_of_each_hole(lost, read):
    with tempfile.TemporaryDirectory() as folder, closing((store := Stored(Path(folder))).db):
        for id in range(1, 7):
            store.add(span(pb.Sound, id, id, id + 1, label="Dog"))
        store.db.executemany("DELETE FROM log WHERE seq = ?", [[cursor(7, id)] for id in lost])
        memory = MemoryStore(9, 5, 0, earlier=cursor(7, 6))
        memory.add(pb.WatchResponse(seq=cursor(9, 1), sound={"id": 7, "final": True}), None)
        subscription = Subscription(memory, cursor(7, read), bool)
        page = reading.sent_after(store.db, "door", subscription.read, subscription.forgotten)
        got = [*subscription.replay(page, missed), *subscription.news(missed)]
    expected = [0 if id in lost else id for id in range(read + 1, 8)]
    assert [each.sound.id for each in got] == [
        id for id, before in zip(expected, [1, *expected], strict=False) if id or before
    ]


def missed(seq):
    return pb.WatchResponse(seq=seq)


def test_a_subscription_restates_what_still_holds_only_if_it_is_asked_to():
    memory = MemoryStore(9, 9, 0)
    events = [{"sound": {"id": 1}}, {"sound": {"id": 2}}, {"sound": {"id": 1, "final": True}}]
    for number, event in enumerate([*events, {"status": status("offline", 0)}], 1):
        memory.add(pb.WatchResponse(seq=cursor(9, number), **event), None)
    restated = Subscription(memory, memory.seq, bool, restate=True).restated()
    assert [each.seq for each in restated] == [cursor(9, 2), cursor(9, 4)]
    assert Subscription(memory, memory.seq, bool).restated() == []


def test_a_word_filter_takes_the_kinds_of_its_word():
    wants = wanted_by(pb.EventFilter(words=["person"]), MANIFEST)
    texts = ["A man walks.", "Two women talk.", "A manhole.", "A dog."]
    assert [wants(pb.Caption(text=text)) for text in texts] == [True, True, False, False]


def test_sketches_shortlist_the_nearest_vectors_within_a_period(store, monkeypatch):
    monkeypatch.setattr(vectors, "BLOCK", 64)
    monkeypatch.setattr(vectors, "SHORTLIST", 40)
    rng = np.random.default_rng(0)
    views = rng.normal(size=200) + rng.normal(size=(700, 200))
    views /= np.linalg.norm(views, axis=1, keepdims=True)
    for id, view in enumerate(views, 1):
        store.add(span(pb.Caption, id, id, id + 1, text="A view."), view=vectors.Vector("m", view))
    assert sum(iter(lambda: vectors.sketch_block(store.db), False)) == 10
    ids = [id for (id,) in store.db.execute("SELECT id FROM events")]
    for index in range(100, 700, 37):
        query = views[index] - views.mean(0) + rng.normal(size=200) / 14
        found, values = vectors.nearest(store.db, [1], query, range(ids[100], 2**62))
        assert found[np.argmax(values @ query)] == ids[index]
        assert min(found) >= ids[100]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1h", "01-04 11:30"),
        ("1h30m", "01-04 11:00"),
        (" 2 Days ago", "01-02 12:30"),
        ("90 mins", "01-04 11:00"),
        ("yesterday", "01-03 00:00"),
        ("Yesterday 6pm", "01-03 18:00"),
        ("9:15", "01-04 09:15"),
        ("22:00", "01-03 22:00"),
        ("12am", "01-04 00:00"),
        ("2027-01-02", "01-02 00:00"),
        ("2027-01-02 8:05", "01-02 08:05"),
        ("2027-01-02T08:05:00", "01-02 08:05"),
    ],
)
def test_a_time_is_read_as_people_type_it(text, expected):
    assert f"{read_time(text, datetime(2027, 1, 4, 12, 30)):%m-%d %H:%M}" == expected


@pytest.mark.parametrize("text", ["", "5", "01/02/2027", "25:00", "13pm", "5ms", "9" * 30 + "d"])
def test_an_ambiguous_time_is_refused_with_examples(text):
    with pytest.raises(ValueError, match="is not a time such as"):
        read_time(text)
