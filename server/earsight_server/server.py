"""Puts the service, health, reflection and metrics on their ports."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from typing import NamedTuple

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection
from prometheus_client import start_http_server

from earsight_protos.limits import CHANNEL_OPTIONS

from . import service
from .pipeline.engine import Engine
from .pipeline.errors import BadSetup
from .settings import Settings


class Addresses(NamedTuple):
    grpc: str
    metrics: str | None


@asynccontextmanager
async def serving(
    engine: Engine, settings: Settings, metrics: bool = True
) -> AsyncIterator[Addresses]:
    host = f"[{settings.host}]" if ":" in settings.host else settings.host
    # With port reuse, a second server would silently take half of the first one's clients.
    server = grpc.aio.server(options=[*CHANNEL_OPTIONS, ("grpc.so_reuseport", 0)])
    server.add_generic_rpc_handlers([service.Service(engine, settings).handler()])
    status = health.aio.HealthServicer()
    await status.set(service.NAME, health_pb2.HealthCheckResponse.SERVING)
    health_pb2_grpc.add_HealthServicer_to_server(status, server)
    names = [service.NAME, health.SERVICE_NAME, reflection.SERVICE_NAME]
    reflection.enable_server_reflection(names, server)
    try:
        port = server.add_insecure_port(f"{host}:{settings.port}")
    except RuntimeError as error:
        raise BadSetup(f"cannot listen on {host}:{settings.port}: is it in use?") from error

    async with AsyncExitStack() as stack:
        await server.start()
        stack.push_async_callback(server.stop, None)
        scraped = None
        if metrics:
            try:
                http, _ = start_http_server(
                    settings.metrics_port, settings.host, engine.metrics.registry
                )
            except OSError as error:
                raise BadSetup(
                    f"cannot serve metrics on {host}:{settings.metrics_port}: {error.strerror}"
                ) from error
            stack.callback(http.server_close)
            stack.callback(http.shutdown)
            scraped = f"http://{host}:{http.server_port}/metrics"
        yield Addresses(f"{host}:{port}", scraped)
