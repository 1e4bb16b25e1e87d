"""What an MQTT broker has sent, and what Home Assistant would show of it."""

import json
from contextlib import contextmanager

from jinja2 import Template
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion


class Latest(dict):
    """Each topic's last payload."""

    def __init__(self):
        self.all = []

    def take(self, message):
        self[message.topic] = message.payload
        self.all.append((message.topic, message.payload))

    def sent(self, topic):
        return [
            json.loads(payload) for name, payload in self.all if name == f"earsight/door/{topic}"
        ]

    def dangers(self):
        return [each for each in self.sent("began") if each["event_type"] == "danger"]


@contextmanager
def listening(broker):
    latest, client = Latest(), Client(CallbackAPIVersion.VERSION2)
    client.on_connect = lambda *_: client.subscribe("#")
    client.on_message = lambda _, __, message: latest.take(message)
    client.connect("127.0.0.1", broker.port)
    client.loop_start()
    yield latest, client
    client.disconnect()
    client.loop_stop()


def availability(config):
    return [each["topic"] for each in config.get("availability", ())] or [
        config["availability_topic"]
    ]


def shown(latest):
    """Each entity's value, from its discovery message alone."""
    configs = [
        json.loads(v) for topic, v in list(latest.items()) if topic.endswith("/config") and v
    ]
    return {
        config["unique_id"]: Template(config["value_template"]).render(value_json=json.loads(state))
        for config in configs
        if "value_template" in config
        and all(latest.get(topic) == b"online" for topic in availability(config))
        and (state := latest.get(config["state_topic"]))
    }
