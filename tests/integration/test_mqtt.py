"""Events on a real broker, as Home Assistant would find them."""

import json
import time
from contextlib import ExitStack

import pytest

from earsight_export.bundle.publish import amend
from earsight_server.config.settings import Settings
from earsight_server.errors import BadSetup
from tests.support import media
from tests.support.broker import listening, shown
from tests.support.cameras import MediaMtx, Mosquitto, Publisher, WebCamera
from tests.support.running import Server, eventually


def test_a_camera_is_discovered_and_followed_through_a_restart_of_the_broker(models):
    with ExitStack() as stack:
        broker, web = stack.enter_context(Mosquitto()), stack.enter_context(WebCamera(None))
        config = (
            f'[cameras.door]\nurl = "{web.url}"\n[mqtt]\nhost = "127.0.0.1"\nport = {broker.port}'
        )
        server = stack.enter_context(Server(models, config=config))
        with listening(broker) as (latest, _):
            eventually(lambda: latest.get("earsight/status") == b"online")
            web.picture = media.photo("chelsea")
            eventually(lambda: "cat" in shown(latest).get("earsight_door_caption", ""))
            event, began = (json.loads(latest[f"earsight/door/{t}"]) for t in ("events", "began"))
            assert (event["type"], event["stream"], event["final"]) == ("caption", "door", False)
            assert began == {"event_type": "caption", "text": event["text"], "seq": event["seq"]}
            entity = json.loads(latest["homeassistant/event/earsight_door/began/config"])
            assert began["event_type"] in entity["event_types"]
            states = shown(latest)
            assert (states["earsight_door_connected"], states["earsight_door_danger"]) == (
                "ON",
                "OFF",
            )

        broker.kill()
        web.picture = media.flat(0, 1)[0]
        broker.start()
        with listening(broker) as (latest, client):
            eventually(lambda: latest.get("earsight/status") == b"online")
            client.publish("homeassistant/status", "online")
            eventually(lambda: shown(latest).get("earsight_door_obscured") == "ON")
            server.process.kill()
            eventually(lambda: latest["earsight/status"] == b"offline")


def test_an_alarm_outlasts_the_broker_a_new_bundle_and_the_camera(own_models):
    with ExitStack() as stack:
        broker, mtx = stack.enter_context(Mosquitto()), stack.enter_context(MediaMtx())
        data = media.container("mov", media.still("chelsea", 6), media.beeps(6), camera=True)
        publisher = stack.enter_context(Publisher(mtx.url("door"), data))
        config = f'capacity = 0\n[cameras.door]\nurl = "{mtx.url("door")}"\ntimeout = 3\n'
        config += f'[mqtt]\nhost = "127.0.0.1"\nport = {broker.port}'
        broker.kill()
        server = stack.enter_context(Server(own_models, config=config))
        eventually(lambda: server.metric("events_total", type="sound"))
        broker.start()
        latest, _ = stack.enter_context(listening(broker))
        eventually(latest.dangers)

        def danger():
            return shown(latest).get("earsight_door_danger", "unavailable")

        amend(own_models, lambda _, manifest: setattr(manifest.sound, "name", "second"))
        eventually(lambda: server.metric("bundle_reloads_total", result="served"))
        time.sleep(1)
        assert {each["danger"] for each in latest.sent("state")} == {True}

        mtx.kill()
        eventually(lambda: danger() == "unavailable")
        mtx.start()
        eventually(lambda: danger() == "ON")

        publisher.sending = {"video"}
        eventually(lambda: server.metric("camera_sound_age_seconds", camera="door") > 7)
        assert (danger(), server.metric("camera_audio_level_dbfs")) == ("unavailable", -100)
        publisher.sending = {"audio", "video"}
        eventually(lambda: danger() == "ON")

        codes = [each["code"] for each in latest.sent("events") if each["type"] == "status"]
        assert codes == ["offline", "online", "no_sound", "offline", "online", "sound_back"]
        assert {each["danger"] for each in latest.sent("state")} == {True, None}
        assert len(latest.dangers()) == 1


def test_a_late_will_is_corrected_and_a_removed_camera_is_cleared(models):
    with Mosquitto() as broker, WebCamera(None) as web, listening(broker) as (latest, client):
        mqtt = f'capacity = 0\n[mqtt]\nhost = "127.0.0.1"\nport = {broker.port}\n'
        door, yard = (f'[cameras.{name}]\nurl = "{web.url}"\n' for name in ("door", "yard"))
        foreign = "homeassistant/sensor/earsight_lamp/caption/config"
        client.publish(foreign, '{"state_topic": "earsight/lamp/state"}', retain=True)

        def devices():
            return {t.split("/")[2] for t, v in list(latest.items()) if t.endswith("/config") and v}

        with Server(models, config=mqtt + door + yard):
            eventually(lambda: latest.get("earsight/status") == b"online")
            client.publish("earsight/status", "offline", retain=True)
            eventually(lambda: latest.all.count(("earsight/status", b"online")) == 2)
            assert "earsight_yard" in devices()
        eventually(lambda: latest["earsight/status"] == b"offline")
        with Server(models, config=mqtt + door):
            eventually(lambda: devices() == {"earsight_door", "earsight_lamp"})


def test_a_password_leaves_this_machine_in_clear_only_if_that_is_asked_for():
    def load(**table):
        return Settings.load(None, {"mqtt": {"username": "a", "password": "secret", **table}})

    with pytest.raises(BadSetup, match="password_in_clear"):
        load(host="broker.invalid")
    assert load(host="localhost").mqtt
    assert load(host="broker.invalid", tls=True).mqtt
    assert load(host="broker.invalid", password_in_clear=True).mqtt
