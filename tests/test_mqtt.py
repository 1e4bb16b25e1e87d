"""Events on a real broker, as Home Assistant would find them."""

import json
from contextlib import ExitStack, contextmanager

from jinja2 import Template
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

import media
from cameras import Mosquitto, WebCamera
from running import Server, eventually


@contextmanager
def listening(broker):
    latest, client = {}, Client(CallbackAPIVersion.VERSION2)
    client.on_connect = lambda *_: client.subscribe("#")
    client.on_message = lambda _, __, message: latest.update({message.topic: message.payload})
    client.connect("127.0.0.1", broker.port)
    client.loop_start()
    yield latest, client
    client.disconnect()
    client.loop_stop()


def shown(latest):
    """Each entity's value, from its discovery message alone."""
    configs = [json.loads(v) for topic, v in list(latest.items()) if topic.endswith("/config")]
    return {
        config["unique_id"]: Template(config["value_template"]).render(value_json=json.loads(state))
        for config in configs
        if "value_template" in config
        and latest.get(config["availability_topic"]) == b"online"
        and (state := latest.get(config["state_topic"]))
    }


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
