"""Publishes the cameras' events to an MQTT broker."""

import asyncio
import json
import logging
import secrets
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from typing import Any

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from earsight_protos import earsight_pb2 as pb
from earsight_protos.flat import flat, flat_json
from earsight_server.cameras.occupancy import Counts, places_of
from earsight_server.config.cameras import CameraSettings
from earsight_server.config.mqtt import MqttSettings
from earsight_server.errors import BadSetup, Unavailable

from .discovery import camera_of, entities
from .state import RELISTENING_SECONDS, CameraState, began, counted

log = logging.getLogger(__name__)
KEEPALIVE_SECONDS, LONGEST_WAIT = 15, 5
# Home Assistant listens to an entity only once it has read its discovery message.
DISCOVERY_SECONDS = 2.0
PORT, TLS_PORT = 1883, 8883

Subscribe = Callable[[pb.SubscribeRequest], AsyncIterator[pb.WatchResponse]]
FollowCounts = Callable[[str], AsyncIterator[Counts | None]]


class Publisher:
    """Events that come while the broker is away are not sent later, when they would set off an
    automation at the wrong time. Dangers that are still open are. Nothing that a camera has seen
    or heard is retained."""

    def __init__(self, settings: MqttSettings, cameras: Mapping[str, CameraSettings]) -> None:
        self._settings, self._status = settings, f"{settings.topic}/status"
        self._states = {name: CameraState() for name in cameras}
        self._places = {name: places_of(each) for name, each in cameras.items()}
        self._counts: dict[str, Counts | None] = {n: None for n in cameras if self._places[n]}
        self._entities = {
            topic: config
            for name, places in self._places.items()
            for topic, config in entities(settings.topic, settings.discovery, name, places)
        }
        self._loop, self._trouble = asyncio.get_running_loop(), ""
        self._published: dict[str, dict[str, Any]] = {}
        self._restating: asyncio.TimerHandle | None = None
        self._stopping = False
        # With an id, the broker drops a dead link as soon as its client is back.
        self._client = client = Client(
            CallbackAPIVersion.VERSION2, f"earsight{secrets.token_hex(7)}"
        )
        if settings.username:
            client.username_pw_set(settings.username, settings.password.get_secret_value())
        if settings.secure:
            try:
                client.tls_set(str(settings.ca) if settings.ca else None)
            except OSError as error:
                raise BadSetup(f"mqtt.ca: {settings.ca} cannot be read as a certificate") from error
        client.will_set(self._status, "offline", retain=True)
        client.reconnect_delay_set(1, LONGEST_WAIT)
        client.on_connect, client.on_message = self._connected, self._heard
        client.on_connect_fail = lambda *_: self._warn("it cannot be reached")
        port = settings.port or (TLS_PORT if settings.secure else PORT)
        client.connect_async(settings.host, port, KEEPALIVE_SECONDS)

    @asynccontextmanager
    async def running(self, subscribe: Subscribe, counts: FollowCounts) -> AsyncIterator[None]:
        self._client.loop_start()
        tasks = [asyncio.create_task(self._follow(name, subscribe)) for name in self._states]
        tasks += [asyncio.create_task(self._count(name, counts)) for name in self._counts]
        try:
            yield
        finally:
            self._stopping = True
            for task in tasks:
                task.cancel()
            self._client.publish(self._status, "offline", retain=True)
            self._client.disconnect()
            await asyncio.to_thread(self._client.loop_stop)

    async def _follow(self, name: str, subscribe: Subscribe) -> None:
        state, loop = self._states[name], self._loop
        while True:
            with suppress(Unavailable):
                async for response in subscribe(pb.SubscribeRequest(camera=name)):
                    if response.HasField("heartbeat"):
                        continue
                    has_begun = state.add(response, loop.time())
                    if not response.HasField("ready"):
                        self._publish_event(name, response, has_begun)
                    # Later, since a closing and the status that says why come together.
                    loop.call_soon(self._publish_state, name)
                    if response.HasField("status"):
                        loop.call_later(RELISTENING_SECONDS + 0.01, self._publish_state, name)
            state.lose(loop.time())
            await asyncio.sleep(1)

    async def _count(self, name: str, follow: FollowCounts) -> None:
        async for counts in follow(name):
            if counts != self._counts[name]:
                self._counts[name] = counts
                self._publish_counts(name)

    def _announce(self) -> None:
        for topic, config in self._entities.items():
            self._client.publish(topic, json.dumps(config), retain=True)
        self._say_online()
        self._restate([])
        if self._restating:
            self._restating.cancel()
        dangers = [(name, each) for name, state in self._states.items() for each in state.dangers]
        self._restating = self._loop.call_later(DISCOVERY_SECONDS, self._restate, dangers)

    def _say_online(self) -> None:
        if not self._stopping:
            self._client.publish(self._status, "online", retain=True)

    def _restate(self, dangers: list[tuple[str, pb.WatchResponse]]) -> None:
        self._published.clear()
        for name in self._states:
            self._publish_state(name)
        for name in self._counts:
            self._publish_counts(name)
        for name, response in dangers:
            self._publish_event(name, response, has_begun=True)

    def _publish_event(self, name: str, response: pb.WatchResponse, has_begun: bool) -> None:
        topic = f"{self._settings.topic}/{name}"
        self._client.publish(f"{topic}/events", flat_json(flat(response)))
        if has_begun:
            self._client.publish(f"{topic}/began", json.dumps(began(response)))

    def _publish_counts(self, name: str) -> None:
        payload = counted(self._places[name], self._counts[name])
        self._client.publish(f"{self._settings.topic}/{name}/objects", json.dumps(payload))

    def _publish_state(self, name: str) -> None:
        topic, values = (
            f"{self._settings.topic}/{name}",
            self._states[name].values(self._loop.time()),
        )
        if values != self._published.get(name):
            self._published[name] = values
            senses = {"seeing": values["connected"], "hearing": values["danger"] is not None}
            self._client.publish(f"{topic}/state", json.dumps(values))
            for sense, works in senses.items():
                self._client.publish(f"{topic}/{sense}", "online" if works else "offline")

    # These run on the client's own thread.

    def _connected(self, client: Client, _: Any, flags: Any, reason: Any, properties: Any) -> None:
        if reason.is_failure:
            return self._warn(str(reason))
        self._trouble = ""
        log.info("Publishing to MQTT at %s", self._settings.host)
        discovery = self._settings.discovery
        for topic in (f"{discovery}/status", f"{discovery}/+/+/+/config", self._status):
            client.subscribe(topic)
        self._loop.call_soon_threadsafe(self._announce)

    def _heard(self, client: Client, _: Any, message: Any) -> None:
        if message.topic == self._status:
            if message.payload == b"offline":  # The will of an earlier link, which the broker kept.
                self._loop.call_soon_threadsafe(self._say_online)
        elif message.topic.endswith("/config"):
            is_own = camera_of(message.payload, self._settings.topic)
            if message.retain and is_own and message.topic not in self._entities:
                client.publish(message.topic, b"", retain=True)
        elif message.payload == b"online":  # Home Assistant has started.
            self._loop.call_soon_threadsafe(self._announce)

    def _warn(self, trouble: str) -> None:
        if trouble != self._trouble:
            log.warning("Cannot publish to MQTT at %s: %s", self._settings.host, trouble)
        self._trouble = trouble
