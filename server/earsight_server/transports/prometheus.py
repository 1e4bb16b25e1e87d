"""Serves the metrics."""

from collections.abc import Iterable

from aiohttp import web
from prometheus_client import Metric, generate_latest
from prometheus_client.registry import Collector

from earsight_server.errors import Forbidden, Unauthenticated
from earsight_server.serving.access import Access
from earsight_server.serving.backend import Backend

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"


class _Collected(Collector):
    def __init__(self, families: list[Metric]) -> None:
        self._families = families

    def collect(self) -> Iterable[Metric]:
        return self._families


def application(backend: Backend, access: Access) -> web.Application:
    async def metrics(request: web.Request) -> web.Response:
        try:
            access.grant(request.headers.get("Authorization", "")).require_metrics()
        except Unauthenticated as error:
            raise web.HTTPUnauthorized(
                text=str(error), headers={"WWW-Authenticate": "Bearer"}
            ) from None
        except Forbidden as error:
            raise web.HTTPForbidden(text=str(error)) from None
        body = generate_latest(_Collected(await backend.families()))
        return web.Response(body=body, headers={"Content-Type": CONTENT_TYPE})

    app = web.Application()
    app.add_routes([web.get("/metrics", metrics), web.get("/", metrics)])
    return app
