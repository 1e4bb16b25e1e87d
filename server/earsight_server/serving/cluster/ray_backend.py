"""Runs the pipeline on a Ray cluster. Serve places the streams, and scales the replicas."""

import asyncio
import logging
import socket
from collections.abc import AsyncGenerator, AsyncIterator, Sequence
from contextlib import aclosing, asynccontextmanager, suppress
from typing import Any
from urllib.parse import urlsplit

import numpy as np
import ray
from prometheus_client import Metric
from ray import serve

from earsight_protos import earsight_pb2 as pb
from earsight_protos.bundle_pb2 import Manifest
from earsight_server.cameras.camera import Pulled
from earsight_server.config.settings import Settings
from earsight_server.errors import STOPPING, BadSetup, Unavailable
from earsight_server.history.meaning import Role
from earsight_server.logs import stream_id
from earsight_server.metrics import Metrics
from earsight_server.runtime.scheduler import Asker, Priority
from earsight_server.serving.backend import Responses

from .relay import Relay
from .replica import Replica
from .replica_call import PLACING_SECONDS, ReplicaCall, reached

log = logging.getLogger(__name__)
APP = "earsight"
RENEW_SECONDS, REFRESH_SECONDS = 2.0, 10.0
# Gauges that no replica sets.
FRONT_ENDS = [
    f"earsight_{each}" for each in ("open_streams", "subscribers", "store_up", "store_bytes")
]


def _deploy(settings: Settings) -> Any:
    cluster = settings.ray
    assert cluster
    try:
        if port := (parts := urlsplit(f"//{cluster.address}")).port:  # Ray would try for minutes.
            socket.create_connection((parts.hostname, port), PLACING_SECONDS).close()
        ray.init(cluster.address, logging_level=logging.WARNING, log_to_driver=False)
    except OSError as error:
        raise BadSetup(f"no Ray cluster answers at {cluster.address}") from error
    # Serve's proxies would listen on every interface, with no TLS and no token.
    serve.start(proxy_location="Disabled")
    deployment = serve.deployment(
        ray_actor_options={"num_cpus": settings.threads, "num_gpus": cluster.gpus},
        # A replica goes by its own load. Serve's limit would queue a stream without end.
        max_ongoing_requests=2 * (settings.max_streams + len(settings.cameras)) + 64,
        autoscaling_config={
            "min_replicas": cluster.min_replicas,
            "max_replicas": cluster.max_replicas,
            "target_ongoing_requests": cluster.streams_per_replica,
            "look_back_period_s": 10,
            "upscale_delay_s": 5,
            "downscale_delay_s": 600,
        },
        health_check_period_s=2,
        health_check_timeout_s=10,
        graceful_shutdown_timeout_s=600,  # For files to end. Live streams then move.
        logging_config={"enable_access_log": False},
    )(Replica)
    quiet: Any = {"log_level": "WARNING"}
    logging.getLogger("ray.serve").setLevel(logging.WARNING)
    log.info("Waiting for %d replicas of %d CPUs each", cluster.min_replicas, settings.threads)
    try:
        return serve.run(
            deployment.bind(settings), name=APP, route_prefix=None, logging_config=quiet
        )
    except RuntimeError as error:
        serve.delete(APP)
        raise BadSetup(
            f"the replicas did not start: {str(error).strip().splitlines()[-1]}"
        ) from None


class RayBackend:
    def __init__(self, settings: Settings) -> None:
        self.metrics, self.manifest, self.device = Metrics(), Manifest(), ""
        self._handle = _deploy(settings.model_copy(update={"models": settings.models.absolute()}))
        self._relays: set[Relay] = set()
        self._owners: dict[str, ReplicaCall] = {}
        self._stopped = False

    def close(self) -> None:
        serve.delete(APP, _blocking=False)
        ray.shutdown()

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        await self._refresh(None)
        following = asyncio.create_task(self._follow())
        try:
            yield
        finally:
            following.cancel()

    def stop(self) -> None:
        self._stopped = True
        for relay in self._relays:
            relay.stop(Unavailable(STOPPING))

    async def watch(
        self, config: pb.StreamConfig, requests: AsyncIterator[pb.WatchRequest], asker: Asker
    ) -> Responses:
        self._relays.add(relay := Relay(self._handle, config, requests, asker))
        try:
            async with aclosing(relay.responses()) as responses:
                async for response in responses:
                    yield response
        finally:
            self._relays.remove(relay)

    async def pull(self, camera: str) -> AsyncGenerator[Pulled, None]:
        stream_id.set(camera)
        clock, due = asyncio.get_running_loop().time, 0.0
        async with ReplicaCall(self._handle, camera) as call:
            self._owners[camera] = call
            try:
                async for pulled in call.results(PLACING_SECONDS):
                    if self._stopped:
                        raise Unavailable(STOPPING)
                    yield pulled
                    if clock() > due:
                        due = clock() + RENEW_SECONDS
                        await call.send([])
            finally:
                del self._owners[camera]

    async def picture(self, camera: str) -> pb.GetFrameResponse:
        return await self._owner(camera).ask(None)

    async def describe(self, request: pb.DescribeRequest, asker: Asker) -> pb.DescribeResponse:
        if request.HasField("camera"):
            return await self._owner(request.camera).ask((request, asker))
        return await reached(self._handle.describe.remote(request, asker), None)

    async def transcribe(self, request: pb.TranscribeRequest) -> pb.TranscribeResponse:
        return await reached(self._handle.transcribe.remote(request), None)

    async def embed(self, role: Role, texts: Sequence[str], priority: Priority) -> np.ndarray:
        return await reached(self._handle.embed.remote(role, texts, priority), None)

    async def families(self) -> list[Metric]:
        """This process's, and each replica's under its rank."""
        merged = {family.name: family for family in self.metrics.registry.collect()}
        for name in ("earsight_capacity_streams", "earsight_load_ratio", "earsight_paused_streams"):
            merged[name].samples.clear()
        with suppress(Unavailable):
            asked = self._handle.broadcast("families").results_async(return_exceptions=True)
            for result in await reached(asked, PLACING_SECONDS):
                rank, families = (0, []) if isinstance(result, BaseException) else result
                for family in (each for each in families if each.name not in FRONT_ENDS):
                    label = {"replica": str(rank)}
                    samples = [s._replace(labels=s.labels | label) for s in family.samples]
                    merged.setdefault(family.name, family)
                    own = [] if merged[family.name] is family else merged[family.name].samples
                    merged[family.name].samples = own + samples
        return list(merged.values())

    def _owner(self, camera: str) -> ReplicaCall:
        if camera not in self._owners:
            raise Unavailable(f"the camera {camera} has no picture now")
        return self._owners[camera]

    async def _refresh(self, seconds: float | None) -> None:
        manifest, self.device = await reached(self._handle.about.remote(), seconds)
        self.manifest = Manifest.FromString(manifest)

    async def _follow(self) -> None:
        """The replicas take up new bundles by themselves."""
        while True:
            await asyncio.sleep(REFRESH_SECONDS)
            with suppress(Unavailable):
                await self._refresh(PLACING_SECONDS)
