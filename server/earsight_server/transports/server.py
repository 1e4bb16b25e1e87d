"""Puts the service, health, reflection, the page and metrics on their ports."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from typing import NamedTuple

import grpc
from aiohttp.web import Application, AppRunner, TCPSite
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from earsight_protos.limits import CHANNEL_OPTIONS
from earsight_server.config.certificates import expiry, names_in
from earsight_server.config.file import address_of
from earsight_server.config.settings import Settings
from earsight_server.errors import BadSetup
from earsight_server.serving.access import Access, Caller
from earsight_server.serving.backend import Backend
from earsight_server.serving.hub import Hub

from . import grpc as service
from . import prometheus as scraping
from .mqtt.publisher import Publisher
from .page.app import application

LAST_WORDS_SECONDS = 0.5


class Addresses(NamedTuple):
    grpc: str
    metrics: str | None = None
    page: str | None = None


@asynccontextmanager
async def serving(
    backend: Backend, settings: Settings, web: bool = True
) -> AsyncIterator[Addresses]:
    async with AsyncExitStack() as stack:
        await stack.enter_async_context(backend.running())
        hub, access = Hub(backend, settings), Access(settings.tokens)
        if settings.file:
            stack.callback(asyncio.create_task(access.follow(settings.file)).cancel)
        status = health.aio.HealthServicer()
        addresses = Addresses(await _grpc(service.Service(hub, access), status, settings, stack))
        if web:
            certified = names_in(settings.tls.certificate.read_bytes()) if settings.tls else []
            page = application(hub, access, [settings.host, *certified, *settings.page_hosts])
            scraped = await _web(scraping.application(backend, access), "metrics", settings, stack)
            shown = await _web(page, "page", settings, stack)
            addresses = Addresses(addresses.grpc, f"{scraped}metrics", shown)
        if settings.tls:
            backend.metrics.expiry.labels("server").set(
                expiry(settings.tls.certificate.read_bytes())
            )
        if settings.mqtt:
            publisher = Publisher(settings.mqtt, settings.cameras)
            await stack.enter_async_context(
                publisher.running(partial(hub.subscribe, caller=Caller()), hub.counts)
            )
        await stack.enter_async_context(hub.running())
        await status.set(service.NAME, health_pb2.HealthCheckResponse.SERVING)
        stack.push_async_callback(status.enter_graceful_shutdown)
        yield addresses


async def _grpc(
    own: service.Service,
    status: health.aio.HealthServicer,
    settings: Settings,
    stack: AsyncExitStack,
) -> str:
    # With port reuse, a second server would silently take half of the first one's clients.
    server = grpc.aio.server(options=[*CHANNEL_OPTIONS, ("grpc.so_reuseport", 0)])
    names = [service.NAME, health.SERVICE_NAME, reflection.SERVICE_NAME]
    server.add_generic_rpc_handlers([own.handler(), own.reflection(names)])
    health_pb2_grpc.add_HealthServicer_to_server(status, server)
    address, tls = address_of(settings.host, settings.port), settings.tls
    try:
        if tls:
            port = server.add_secure_port(address, tls.credentials())
        else:
            port = server.add_insecure_port(address)
    except RuntimeError as error:
        raise BadSetup(f"cannot listen on {address}: is it in use?") from error
    await server.start()
    stack.push_async_callback(asyncio.sleep, 0.1)  # For cancelled calls to end, or gRPC complains.
    stack.push_async_callback(server.stop, LAST_WORDS_SECONDS)
    return address_of(settings.host, port)


async def _web(app: Application, kind: str, settings: Settings, stack: AsyncExitStack) -> str:
    runner = AppRunner(
        app, access_log=None, handler_cancellation=True, shutdown_timeout=LAST_WORDS_SECONDS
    )
    await runner.setup()
    stack.push_async_callback(runner.cleanup)
    port, tls = getattr(settings, f"{kind}_port"), settings.tls.context() if settings.tls else None
    try:
        await TCPSite(runner, settings.host, port, ssl_context=tls).start()
    except OSError as error:
        if kind != "page" or "page_port" in settings.model_fields_set:
            address = address_of(settings.host, port)
            raise BadSetup(f"cannot serve the {kind} on {address}: is it in use?") from error
        await TCPSite(runner, settings.host, 0, ssl_context=tls).start()  # Nobody chose that port.
    return f"{'https' if tls else 'http'}://{address_of(settings.host, runner.addresses[0][1])}/"
