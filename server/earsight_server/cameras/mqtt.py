"""Publishes the cameras' events to an MQTT broker."""

import asyncio
import json
import logging
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager, suppress
from typing import Any

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from earsight_protos import earsight_pb2 as pb
from earsight_protos.flat import flat, flat_json

from ..pipeline.errors import BadSetup, Unavailable
from .discovery import State, entities
from .mqtt_settings import MqttSettings

log = logging.getLogger(__name__)
KEEPALIVE_SECONDS, LONGEST_WAIT = 15, 5
PORT, TLS_PORT = 1883, 8883

Subscribe = Callable[[pb.SubscribeRequest], AsyncIterator[pb.WatchResponse]]


class Publisher:
    """Events that come while the broker is away are not sent later, when they would set off an
    automation at the wrong time. Nothing that a camera has seen or heard is retained."""

    def __init__(self, settings: MqttSettings, cameras: Iterable[str]) -> None:
        self._settings, self._status = settings, f"{settings.topic}/status"
        self._states = {name: State() for name in cameras}
        self._loop, self._trouble = asyncio.get_running_loop(), ""
        self._client = client = Client(CallbackAPIVersion.VERSION2)
        if settings.username:
            client.username_pw_set(settings.username, settings.password.get_secret_value())
        secure = settings.tls or settings.ca is not None
        if secure:
            try:
                client.tls_set(str(settings.ca) if settings.ca else None)
            except OSError as error:
                raise BadSetup(f"mqtt.ca: {settings.ca} cannot be read as a certificate") from error
        client.will_set(self._status, "offline", retain=True)
        client.reconnect_delay_set(1, LONGEST_WAIT)
        client.on_connect, client.on_message = self._connected, self._heard
        client.on_connect_fail = lambda *_: self._warn("it cannot be reached")
        port = settings.port or (TLS_PORT if secure else PORT)
        client.connect_async(settings.host, port, KEEPALIVE_SECONDS)

    @asynccontextmanager
    async def running(self, subscribe: Subscribe) -> AsyncIterator[None]:
        self._client.loop_start()
        tasks = [asyncio.create_task(self._follow(name, subscribe)) for name in self._states]
        try:
            yield
        finally:
            for task in tasks:
                task.cancel()
            self._client.publish(self._status, "offline", retain=True)
            self._client.disconnect()
            await asyncio.to_thread(self._client.loop_stop)

    async def _follow(self, name: str, subscribe: Subscribe) -> None:
        topic, state = f"{self._settings.topic}/{name}", self._states[name]
        while True:
            with suppress(Unavailable):
                async for response in subscribe(pb.SubscribeRequest(camera=name)):
                    if response.HasField("heartbeat"):
                        continue
                    before, began = state.values(), state.add(response)
                    if not response.HasField("ready"):
                        self._client.publish(f"{topic}/events", flat_json(flat(response)))
                    if began:
                        self._client.publish(f"{topic}/began", json.dumps(began))
                    if state.values() != before:
                        self._publish_state(name)
            await asyncio.sleep(1)

    def _announce(self) -> None:
        settings = self._settings
        for name in self._states:
            for topic, config in entities(settings.topic, settings.discovery, name):
                self._client.publish(topic, json.dumps(config), retain=True)
        self._client.publish(self._status, "online", retain=True)
        # Home Assistant listens for a state only once it has read the discovery message.
        for delay in (0, 2):
            for name in self._states:
                self._loop.call_later(delay, self._publish_state, name)

    def _publish_state(self, name: str) -> None:
        values = self._states[name].values()
        self._client.publish(f"{self._settings.topic}/{name}/state", json.dumps(values))

    # These run on the client's own thread.

    def _connected(self, client: Client, _: Any, flags: Any, reason: Any, properties: Any) -> None:
        if reason.is_failure:
            return self._warn(str(reason))
        self._trouble = ""
        log.info("Publishing to MQTT at %s", self._settings.host)
        client.subscribe(f"{self._settings.discovery}/status")
        self._loop.call_soon_threadsafe(self._announce)

    def _heard(self, client: Client, _: Any, message: Any) -> None:
        if message.payload == b"online":  # Home Assistant has started.
            self._loop.call_soon_threadsafe(self._announce)

    def _warn(self, trouble: str) -> None:
        if trouble != self._trouble:
            log.warning("Cannot publish to MQTT at %s: %s", self._settings.host, trouble)
        self._trouble = trouble
