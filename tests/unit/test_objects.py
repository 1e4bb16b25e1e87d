"""The tracker on drawn scenes, with witnesses that go by colour, and who is told what."""

from itertools import count

import numpy as np
import pytest

from earsight.events import from_response
from earsight.output.display import readable
from earsight_protos import earsight_pb2 as pb
from earsight_protos.bundle_pb2 import Manifest
from earsight_protos.statuses import Code, status
from earsight_server.cameras.occupancy import Occupancy, places_of
from earsight_server.cameras.subscription import Subscription, wanted_by
from earsight_server.config.cameras import CameraSettings
from earsight_server.config.tuning import TUNING
from earsight_server.errors import BadInput
from earsight_server.events.cursors import cursor
from earsight_server.events.splicing import Splicer
from earsight_server.events.store import MemoryStore
from earsight_server.inference.detector import Detections
from earsight_server.pipeline.grounding.opinion import Opinion
from earsight_server.pipeline.grounding.vocabulary import DETECTED, VOCABULARY
from earsight_server.pipeline.objects.events import ObjectEvents
from earsight_server.pipeline.objects.foreground import SIZE
from earsight_server.pipeline.objects.labels import chosen_labels, counts_as
from earsight_server.pipeline.objects.regions import window
from earsight_server.pipeline.objects.tracker import Tracker
from earsight_server.transports.mqtt.discovery import entities

GROUND = np.random.default_rng(0).integers(100, 112, (SIZE, SIZE, 1)).repeat(3, 2)
# What the detector calls each thing, and what the image-text model does.
PERSON, CAR, CHAIR = ("person", "person"), ("car", "car"), ("chair", "chair")
PARCEL, CAR_FROM_ABOVE = ("", "cardboard box"), ("cell phone", "car")
CABINET, SHADOW, NAMELESS = ("truck", "truck"), ("dog", "shadow"), ("", "toy", "jar", "can")
URL = "rtsp://camera.invalid/"


class Scene:
    """One moment: things at columns of the thumbnail, the last in front."""

    def __init__(self, things, light, calls):
        self._calls, self._things = calls, []
        pixels, self._owners = GROUND.copy(), np.full((SIZE, SIZE), -1)
        for thing, left in things:
            columns = slice(*np.clip([round(left), round(left) + 16], 0, SIZE))
            pixels[30:70, columns] = np.roll([200, 20, 60], len(thing[1]))
            pixels[30:70:6, columns] = 10 * len(thing[1])
            self._owners[30:70, columns] = len(self._things)
            self._things.append((thing, np.array([columns.start, 30, columns.stop, 70]) / SIZE))
        self.pixels = (light * pixels).astype(np.uint8)

    @property
    def detections(self):
        self._calls.append("detector")
        shown = [
            (thing[0], box)
            for number, (thing, box) in enumerate(self._things)
            if thing[0] and (self._owners == number).sum() > 200
        ]
        chances = [[label == each for each in DETECTED] for label, _ in shown]
        boxes = np.array([box for _, box in shown])
        return Detections(DETECTED, boxes, np.array(chances, float).reshape(-1, len(DETECTED)))

    def name(self, box, also=()):
        self._calls.append("opinion")
        owner = np.bincount(self._owners[window(box, SIZE)].ravel() + 1).argmax() - 1
        names = self._things[owner][0][1:] if owner >= 0 else ["floor"]
        return Opinion({name: 10.0 * (name in names) for name in (*VOCABULARY, *also)})


def told(things, seconds=20, labels=(), zones=None, light=lambda _: 1, calls=None, tracker=None):
    labels, tuning, calls = chosen_labels(labels), TUNING.objects, [] if calls is None else calls
    tracker = tracker or Tracker(labels, tuning)
    events, said = ObjectEvents(labels, zones or {}, count(1).__next__, tuning), []
    for time in np.arange(0, seconds, tuning.step_seconds).tolist():
        scene = Scene(things(time), light(time), calls)
        tracker.add(time, scene.pixels, scene)
        said += events.update(time, tracker.objects)
    return said


def visit(time, arrives=2, leaves=12, stop=40, speed=24):
    """The column of something that comes from the left, waits, and goes to the right."""
    return min(speed * (time - arrives) - 16, stop) + speed * max(time - leaves, 0)


def summary(events):
    return [(each.label, each.final) for each in events]


@pytest.mark.parametrize("thing", [PERSON, CAR, CAR_FROM_ABOVE])
def test_a_visit_is_told_within_a_second_and_once(thing):
    opening, closing = told(lambda t: [(thing, visit(t))])
    assert (opening.label, opening.final, closing.final) == (thing[1], False, True)
    assert 2 <= opening.start <= opening.end <= 3
    assert (closing.id, closing.start) == (opening.id, opening.start)
    assert closing.end == pytest.approx(14.3, abs=0.6)


def test_one_who_stands_and_then_strides_off_is_one_visit():
    events = told(lambda t: [(PERSON, visit(t, stop=20) + 12 * max(t - 12, 0))])
    assert summary(events) == [("person", False), ("person", True)]


@pytest.mark.parametrize(("found_at", "finals"), [(9.5, [False]), (99, [False, True])])
def test_one_whom_neither_witness_sees_is_awaited_for_a_while(found_at, finals):
    def things(time):
        person = ("", "shadow") if 6 <= time < found_at else PERSON
        return [(person, visit(time, leaves=99, stop=10)), (CHAIR, 50 + 8 * (time % 4))]

    assert [each.final for each in told(things)] == finals


def test_a_still_view_asks_no_model_whatever_the_exposure():
    calls = []
    assert not told(lambda _: [(CAR, 40)], light=lambda t: 1 - t / 40, calls=calls)
    assert not calls


def after_a_gap(thing, things, light=1.0):
    """What is told once the camera is back, if the thing had come and stayed before it went."""
    tracker = Tracker(labels := chosen_labels(()), TUNING.objects)
    assert told(lambda t: [(thing, visit(t, leaves=99))], 10, tracker=tracker)
    for _ in range(2):  # The first connection brings no picture.
        tracker = Tracker(labels, TUNING.objects, tracker)
    return told(things, light=lambda _: light, tracker=tracker)


@pytest.mark.parametrize("light", [1.0, 0.6])
@pytest.mark.parametrize("thing", [PERSON, CAR_FROM_ABOVE, PARCEL])
def test_what_stayed_through_a_gap_is_told_at_once_and_until_it_leaves(thing, light):
    opening, closing = after_a_gap(thing, lambda t: [(thing, 40)] * (t < 10), light)
    assert (opening.start, opening.final, closing.final) == (0, False, True)
    assert closing.end == pytest.approx(10, abs=0.6)


@pytest.mark.parametrize("left", [[], [(CAR, 70)]])
def test_what_left_its_place_during_a_gap_is_not_told_again(left):
    assert not after_a_gap(CAR, lambda _: left)


def test_a_parked_car_is_told_once_costs_nothing_and_outlasts_passers_by():
    def things(time):
        return [(CAR, visit(time, leaves=999)), (PERSON, 12 * (time - 60))]

    events = told(things, 80, light=lambda t: 1 if t < 30 else 0.6)
    assert summary(events) == [("car", False), ("person", False), ("person", True)]
    short, long = [], []
    told(things, 10, calls=short), told(things, 50, calls=long)
    assert short == long


def test_what_never_moved_does_not_arrive_when_someone_passes_it():
    events = told(lambda t: [(CABINET, 40), (PERSON, 12 * (t - 3))])
    assert summary(events) == [("person", False), ("person", True)]


@pytest.mark.parametrize("thing", [CHAIR, SHADOW])
def test_furniture_and_shadows_never_arrive(thing):
    assert not told(lambda t: [(thing, visit(t))])


@pytest.mark.parametrize(("thing", "label"), [(PARCEL, "parcel"), (NAMELESS, "object")])
def test_a_thing_that_is_put_down_is_told_until_it_is_taken(thing, label):
    opening, closing = told(lambda t: [(thing, 40)] * (3 <= t < 30), 40)
    assert (opening.label, opening.start) == (label, pytest.approx(3, abs=0.3))
    assert closing.end == pytest.approx(30, abs=0.6)


def test_the_place_of_a_thing_that_was_always_there_is_no_arrival():
    assert not told(lambda t: [(PARCEL, 40)] * (t < 5))


def test_only_the_chosen_labels_are_told_in_the_cameras_own_words():
    def things(time):
        van, bin = ("truck", "truck", "delivery van"), ("", "wheelie bin")
        return [(PERSON, 24 * (time - 2)), (van, 24 * (time - 9))] + [(bin, 40)] * (time > 17)

    events = told(things, 22, ["Delivery vans", "a wheelie bin"])
    assert [each.label for each in events if not each.final] == ["delivery van", "wheelie bin"]


@pytest.mark.parametrize(
    ("label", "counted", "not_counted"),
    [
        ("car", ["car", "vehicle"], ["truck", "red car", "object"]),
        ("red car", ["red car", "car", "vehicle"], ["person"]),
        ("fox", ["animal"], ["dog", "object"]),
        ("parcel", ["parcel", "package"], ["object"]),
        ("suitcase", ["object", "luggage"], ["parcel"]),
    ],
)
def test_a_label_counts_as_its_kinds(label, counted, not_counted):
    assert [each for each in counted + not_counted if counts_as(label, each)] == counted


@pytest.fixture
def camera():
    zones = {"path": [0, 0, 0.3, 1], "porch": [[0.3, 0.5], [0.7, 0.5], [0.7, 1], [0.3, 1]]}
    return CameraSettings(url=URL, objects=["person"], zones=zones | {"roof": [0, 0, 1, 0.5]})


@pytest.fixture
def walk(camera):
    events = told(lambda t: [(PERSON, visit(t))], zones=camera.zones)
    return [pb.WatchResponse(seq=cursor(1, n), object=each) for n, each in enumerate(events, 1)]


@pytest.mark.parametrize(
    ("only", "zones"),
    [
        ({}, [["path"], ["path", "porch"]]),
        ({"zones": ["porch"], "objects": ["People"]}, [["porch"], ["path", "porch"]]),
        ({"zones": ["roof"]}, []),
        ({"objects": ["vehicle"]}, []),
    ],
)
def test_a_subscriber_is_told_twice_or_not_at_all(camera, walk, only, zones):
    store, wants = (
        MemoryStore(1, 99, 0),
        wanted_by(pb.EventFilter(**only), Manifest(), camera.zones),
    )
    subscription = Subscription(store, "", wants)
    for response in walk:
        store.add(response, None)
    assert [list(each.object.zones) for each in subscription.news(None)] == zones


def test_a_misspelt_zone_is_refused(camera):
    with pytest.raises(BadInput, match="did you mean 'porch'"):
        wanted_by(pb.EventFilter(zones=["porsh"]), Manifest(), camera.zones)


def test_counts_follow_an_object_from_zone_to_zone(camera, walk):
    occupancy, held, arrivals = Occupancy(camera), [], []
    assert occupancy.counts is None
    for response in [pb.WatchResponse(ready={"models": {"detector": "a"}}), *walk]:
        arrivals += [place.zone for place in occupancy.add(response)]
        held.append([place.zone for place, number in occupancy.counts.items() if number])
    assert held == [[], ["", "path"], ["", "porch"], [""], []]
    assert arrivals == ["", "path", "porch"]


@pytest.mark.parametrize("code", [Code.OFFLINE, Code.TOO_DARK, Code.COVERED, Code.VIDEO_PAUSED])
def test_counts_are_unknown_while_a_camera_cannot_see(camera, code):
    occupancy = Occupancy(camera)
    occupancy.add(pb.WatchResponse(ready={"models": {"detector": "a"}}))
    assert occupancy.counts
    occupancy.add(pb.WatchResponse(status=status(code, 0)))
    assert occupancy.counts is None


def test_names_that_are_spelt_alike_get_entities_of_their_own():
    zones = dict.fromkeys(["front door", "front-door", "Front_door"], (0, 0, 1, 1))
    camera = CameraSettings(url=URL, objects=["red car", "red-car"], zones=zones)
    topics = [topic for topic, _ in entities("earsight", "home", "door", places_of(camera))]
    assert len(topics) == len(set(topics)) == 6 + 2 * 2 * 4


@pytest.mark.parametrize(
    "table", [{"zones": {"a/b": [0, 0, 1, 1]}}, {"zones": {"a": [0, 0, 1, 1]}, "objects": False}]
)
def test_zones_that_cannot_be_used_are_refused(table):
    with pytest.raises(ValueError, match="zones"):
        CameraSettings(url=URL, **table)


def test_an_object_that_is_cut_off_closes_with_every_zone_that_it_was_in(walk):
    splicer = Splicer("door", 1)
    for response in walk[:2]:
        splicer.add(response)
    assert [list(each.object.zones) for each in splicer.cut()] == [["path", "porch"]]


def test_a_live_terminal_shows_the_arrival_and_the_departure(walk):
    said = {}
    lines = [readable(from_response(each), True, said) for each in (walk[0], walk[-1])]
    assert [line[16:] for line in lines] == [
        "object  person (path)",
        "left    person (path, porch)",
    ]
