"""Objects, from a file or a camera to a terminal, a subscriber, a broker and a scrape."""

import json
import math
from contextlib import ExitStack, closing
from subprocess import PIPE, Popen

import av
import pytest

from benchmarks.support.objects import lazy_engine, object_events
from earsight import Caption, Client, EarsightError, Filter, Object
from earsight_export.bundle.publish import amend
from earsight_protos import earsight_pb2 as pb
from earsight_server.events.emitter import Emitter
from earsight_server.media.decode import decode_file
from earsight_server.media.picture import Picture
from earsight_server.pipeline.objects.track import ObjectTrack
from earsight_server.pipeline.state import StreamState
from earsight_server.pipeline.track import StreamContext
from tests.support import media
from tests.support.broker import listening, shown
from tests.support.cameras import Mosquitto, WebCamera
from tests.support.running import COMMAND, Collected, Server, eventually
from tests.support.tiny_witnesses import PATCHES

EMPTY = (media.photo("brick") * 0.8).astype("uint8")


def room(**lefts):
    """With each thing at a share of the width."""
    pixels, (height, width, _) = EMPTY.copy(), EMPTY.shape
    for label, left in lefts.items():
        columns = slice(max(round(left * width), 0), max(round((left + 0.2) * width), 0))
        pixels[height // 4 : height * 3 // 4, columns] = PATCHES[label]
    return pixels


@pytest.fixture(scope="module")
def visit(tmp_path_factory):
    """Someone comes at 4 s, waits, and has gone at 13 s."""
    times = (number / media.FPS for number in range(18 * media.FPS))
    frames = [room(person=min(0.3 * t - 1.4, 0.4) + 0.3 * max(t - 11, 0)) for t in times]
    path = tmp_path_factory.mktemp("objects") / "visit.mp4"
    path.write_bytes(media.container("mov", frames))
    return path


def test_a_file_tells_its_visit_only_if_asked_and_the_same_every_time(watch, client, visit):
    def printed():
        lines = map(json.loads, watch(visit, "--objects", "--json").stdout.splitlines())
        return [each | {"seq": ""} for each in lines]

    opening, closing = (each for each in printed() if each["type"] == "object")
    assert printed() == printed()
    assert (opening["label"], opening["zones"], closing["final"]) == ("person", [], True)
    assert opening["box"][1::2] == pytest.approx([0.25, 0.75], abs=0.05)
    assert [opening["end"], closing["end"]] == pytest.approx([4.5, 13], abs=0.6)
    for options in ({}, {"objects": ["dog"]}):
        assert not [e for e in client.watch(visit, **options) if isinstance(e, Object)]


def test_a_visit_is_shown_and_subtitled(watch, visit, tmp_path):
    assert "object  person" in watch(visit, "--objects", "--subtitles", tmp_path / "a.vtt").stdout
    assert "[In view: person]" in (tmp_path / "a.vtt").read_text()


def test_a_pause_closes_objects_and_asks_no_model(models, visit):
    config, state, told, cues = pb.StreamConfig(objects={}), StreamState(), [], []
    with closing(lazy_engine(models)) as engine:
        emitter = Emitter(
            "", False, lambda r, _: told.append(r.object), engine.metrics, state.clock
        )
        track, spent = (
            ObjectTrack(StreamContext(engine, config, emitter, state), cues.append),
            set(),
        )
        for each in decode_file(visit):
            state.video.paused = each.time >= 8
            state.picture.show(Picture(each.frame))
            track.add(each)
            if state.video.paused:
                spent.add(state.usage.seconds)
            elif each.time >= 7:
                [present] = state.objects.open
                assert (present.id, present.box.left) == (told[0].id, pytest.approx(0.4, abs=0.05))
    assert not state.objects.open
    assert [(each.final, round(each.end)) for each in told[1:]] == [(True, 8)]
    assert cues == pytest.approx([told[0].end], abs=0.01)
    assert len(spent) == 1


def test_a_camera_counts_by_zone_hides_what_is_masked_and_does_not_say_zero_when_down(models):
    with ExitStack() as stack:
        broker, web = stack.enter_context(Mosquitto()), stack.enter_context(WebCamera(room()))
        config = f'capacity = 0\n[mqtt]\nhost = "127.0.0.1"\nport = {broker.port}\n'
        config += f'[cameras.door]\nurl = "{web.url}"\ntimeout = 2\nmasks = [[0.75, 0, 1, 1]]\n'
        latest, _ = stack.enter_context(listening(broker))

        def people():
            keys = ("person_count", "person_porch_count", "person_porch_occupancy")
            return [shown(latest).get(f"earsight_door_{key}") for key in keys]

        zones = "zones.porch = [0.25, 0.5, 0.7, 1]"
        with Server(models, config=config + zones) as server, Client(server.address) as client:
            everything = Collected(client.subscribe("door"))
            porch = Collected(client.subscribe("door", only=Filter(zones=["porch"])))
            eventually(lambda: people() == ["0", "0", "OFF"])
            web.picture = room(person=0.1, car=0.78)
            eventually(lambda: people() == ["1", "0", "OFF"])
            web.picture = room(person=0.2, car=0.78)
            eventually(lambda: people() == ["1", "1", "ON"])
            entered = porch.wait(Object)
            assert (entered.zones, entered.id) == (["porch"], everything.wait(Object).id)
            frames = {client.frame("door", e.seq) for e in (entered, everything.wait(Object))}
            assert len(frames) == 2
            assert server.metric("camera_arrivals_total", label="person", zone="porch") == 1

            web.picture, before = None, len(latest.sent("objects"))
            eventually(lambda: people() == ["None"] * 3)
            assert {each["counts"]["person"] for each in latest.sent("objects")[before:]} <= {
                1,
                None,
            }
            assert math.isnan(server.metric("camera_objects", label="person", zone="porch"))
            everything.wait(Object, final=True)
            told = [(e.label, e.final) for e in everything if isinstance(e, Object)]
            assert told == [("person", False), ("person", True)]
            assert {each["event_type"] for each in latest.sent("began")} <= {"caption"}
            web.picture = room(person=0.2, car=0.78)  # They have not moved since it went down.
            eventually(lambda: people() == ["1", "1", "ON"])

        def entities():
            return {t.split("/")[3] for t, v in list(latest.items()) if t.endswith("/config") and v}

        with Server(models, config=config + 'objects = ["dog"]'):
            eventually(
                lambda: {e for e in entities() if "_" in e} == {"dog_count", "dog_occupancy"}
            )


def test_the_command_subscribes_to_a_label_in_a_zone(models):
    with WebCamera(room()) as web:
        config = f'capacity = 0\n[cameras.door]\nurl = "{web.url}"\nzones.left = [0, 0, 0.6, 1]'
        with Server(models, config=config) as server:
            eventually(lambda: server.metric("events_total", type="caption"))
            web.picture = room(person=0.05, dog=0.35, car=0.7)
            eventually(lambda: server.metric("events_total", type="object") == 3)
            flags = ["subscribe", "door", "--server", server.address, "--type=object"]
            wanted = ["--object=animals", "--object=car", "--zone=left"]
            with Popen([*COMMAND, *flags, *wanted], stdout=PIPE, text=True) as command:
                try:
                    lines = [command.stdout.readline()]
                    web.picture = room()
                    lines.append(command.stdout.readline())
                finally:
                    command.terminate()
    assert [line[16:] for line in lines] == ["object  dog (left)\n", "left    dog (left)\n"]


def test_a_bundle_without_a_detector_still_serves_its_cameras(own_models, visit):
    amend(own_models, lambda _, manifest: manifest.ClearField("detector"))
    with WebCamera(media.photo("chelsea")) as web:
        config = f'capacity = 0\n[cameras.door]\nurl = "{web.url}"'
        with Server(own_models, config=config) as server, Client(server.address) as client:
            assert "cat" in Collected(client.subscribe("door")).wait(Caption).text
            assert server.log().count("tells no objects") == 1
            assert math.isnan(server.metric("camera_objects", label="person"))
            with pytest.raises(EarsightError, match="earsight export --upgrade"):
                list(client.watch(visit, objects=True))


def test_the_real_models_see_an_animal_come_and_go(full_models, tmp_path):
    cat, visited = media.photo("chelsea")[::2, ::2], EMPTY.copy()
    visited[40 : 40 + len(cat), 40 : 40 + cat.shape[1]] = cat
    frames = [each for each in (EMPTY, visited, EMPTY) for _ in range(2 * media.FPS)]
    (path := tmp_path / "cat.mp4").write_bytes(media.container("mov", frames))
    with closing(lazy_engine(full_models)) as engine:
        _, left = object_events(engine, decode_file(path))
    assert (left.label, [left.start, left.end]) == ("cat", pytest.approx([2, 4], abs=0.6))


@pytest.mark.parametrize("name", ["3-fall-01", "3-fall-16", "3-fall-19"])
def test_someone_who_falls_has_not_left(full_models, data, name):
    frames = decode_file(data / f"cameras/home/{name}.mp4")
    seen = [each for each in frames if isinstance(each.frame, av.VideoFrame)]
    lying = [seen[-1]._replace(time=seen[-1].time + step / 4) for step in range(1, 25)]
    with closing(lazy_engine(full_models)) as engine:
        _, closed = object_events(engine, [*seen, *lying])
    assert (closed.label, closed.end) == ("person", pytest.approx(lying[-1].time, abs=0.6))
