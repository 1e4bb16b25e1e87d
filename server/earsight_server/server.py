"""Puts the service, health, reflection, the page and metrics on their ports."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from typing import NamedTuple

import grpc
from aiohttp.web import AppRunner, TCPSite
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection
from prometheus_client import start_http_server

from earsight_protos.limits import CHANNEL_OPTIONS

from . import service
from .cameras.mqtt import Publisher
from .hub import Hub
from .page.app import application
from .pipeline.engine import Engine
from .pipeline.errors import BadSetup
from .pipeline.metrics import Metrics
from .settings import Settings


class Addresses(NamedTuple):
    grpc: str
    metrics: str | None = None
    page: str | None = None


@asynccontextmanager
async def serving(engine: Engine, settings: Settings, web: bool = True) -> AsyncIterator[Addresses]:
    hub = Hub(engine, settings)
    async with AsyncExitStack() as stack:
        addresses = Addresses(await _grpc(hub, engine.metrics, settings, stack))
        if web:
            scraped = _metrics(engine.metrics, settings, stack)
            addresses = Addresses(addresses.grpc, scraped, await _page(hub, settings, stack))
        if settings.mqtt:
            publisher = Publisher(settings.mqtt, settings.cameras)
            await stack.enter_async_context(publisher.running(hub.subscribe))
        await stack.enter_async_context(hub.running())
        yield addresses


def _address(settings: Settings, port: int) -> str:
    return f"[{settings.host}]:{port}" if ":" in settings.host else f"{settings.host}:{port}"


async def _grpc(hub: Hub, metrics: Metrics, settings: Settings, stack: AsyncExitStack) -> str:
    # With port reuse, a second server would silently take half of the first one's clients.
    server = grpc.aio.server(options=[*CHANNEL_OPTIONS, ("grpc.so_reuseport", 0)])
    server.add_generic_rpc_handlers([service.Service(hub, metrics).handler()])
    status = health.aio.HealthServicer()
    await status.set(service.NAME, health_pb2.HealthCheckResponse.SERVING)
    health_pb2_grpc.add_HealthServicer_to_server(status, server)
    names = [service.NAME, health.SERVICE_NAME, reflection.SERVICE_NAME]
    reflection.enable_server_reflection(names, server)
    address = _address(settings, settings.port)
    try:
        port = server.add_insecure_port(address)
    except RuntimeError as error:
        raise BadSetup(f"cannot listen on {address}: is it in use?") from error
    await server.start()
    stack.push_async_callback(server.stop, None)
    return _address(settings, port)


def _metrics(metrics: Metrics, settings: Settings, stack: AsyncExitStack) -> str:
    try:
        http, _ = start_http_server(settings.metrics_port, settings.host, metrics.registry)
    except OSError as error:
        address = _address(settings, settings.metrics_port)
        raise BadSetup(f"cannot serve metrics on {address}: {error.strerror}") from error
    stack.callback(http.server_close)
    stack.callback(http.shutdown)
    return f"http://{_address(settings, http.server_port)}/metrics"


async def _page(hub: Hub, settings: Settings, stack: AsyncExitStack) -> str:
    app = application(hub, [settings.host, *settings.page_hosts])
    runner = AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=0.5)
    await runner.setup()
    stack.push_async_callback(runner.cleanup)
    try:
        await TCPSite(runner, settings.host, settings.page_port).start()
    except OSError as error:
        if "page_port" in settings.model_fields_set:
            address = _address(settings, settings.page_port)
            raise BadSetup(f"cannot serve the page on {address}: {error.strerror}") from error
        await TCPSite(runner, settings.host, 0).start()  # A second server on one machine.
    return f"http://{_address(settings, runner.addresses[0][1])}/"
