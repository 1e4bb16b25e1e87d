"""A server in the test's own process, for tests that reach into its engine."""

from contextlib import asynccontextmanager

from earsight import AsyncClient
from earsight_server.config.settings import Settings
from earsight_server.runtime.reloading import Reloader
from earsight_server.serving.local_backend import LocalBackend
from earsight_server.transports.server import serving


@asynccontextmanager
async def client_of(engine):
    settings = Settings(port=0, capacity=0)
    backend = LocalBackend(Reloader(settings.models, lambda _: engine), settings)
    async with (
        serving(backend, settings, web=False) as addresses,
        AsyncClient(addresses.grpc) as client,
    ):
        yield client
