"""The page's routes. They carry the contract's requests, and give events as flat JSON."""

from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Iterable
from contextlib import aclosing, suppress
from pathlib import Path
from typing import Any

from aiohttp import WSMsgType, web
from google.protobuf.json_format import MessageToDict
from grpc import StatusCode

from earsight_protos import earsight_pb2 as pb
from earsight_protos.flat import flat, flat_json
from earsight_protos.limits import MAX_MESSAGE_BYTES

from ..hub import Hub
from ..intake import parsed
from ..outcomes import outcome_of
from .guard import add_headers, guard

STATIC = Path(__file__).parent / "static"
# Named here, because some systems' tables call a script plain text.
TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
STATUSES = {
    StatusCode.INVALID_ARGUMENT: 400,
    StatusCode.NOT_FOUND: 404,
    StatusCode.RESOURCE_EXHAUSTED: 429,
    StatusCode.UNAVAILABLE: 503,
}
PING_SECONDS = 20.0

Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]
Responses = AsyncGenerator[pb.WatchResponse, None]


def application(hub: Hub, hosts: Iterable[str]) -> web.Application:
    async def cameras(_: web.Request) -> web.Response:
        found = await hub.list_cameras(pb.ListCamerasRequest())
        return web.json_response([{"name": each.name, "up": each.up} for each in found.cameras])

    async def frame(request: web.Request) -> web.Response:
        camera, seq = request.query.get("camera", ""), request.query.get("seq", "")
        found = await hub.get_frame(pb.GetFrameRequest(camera=camera, seq=seq))
        return web.Response(body=found.jpeg, content_type="image/jpeg")

    async def describe(request: web.Request) -> web.Response:
        text = (await request.read()).decode(errors="replace")
        return web.json_response(
            MessageToDict(await hub.describe(parsed(pb.DescribeRequest, text)))
        )

    async def watch(request: web.Request) -> web.StreamResponse:
        socket = await _socket(request)
        return await _send(hub.watch(_requests(socket)), socket)

    async def subscribe(request: web.Request) -> web.StreamResponse:
        camera, after = request.query.get("camera", ""), request.query.get("after", "")
        responses = hub.subscribe(pb.SubscribeRequest(camera=camera, after=after))
        return await _send(responses, await _socket(request, ping=None))

    app = web.Application(middlewares=[guard(hosts), _faults], client_max_size=MAX_MESSAGE_BYTES)
    app.on_response_prepare.append(add_headers)
    app.add_routes(
        web.get(f"/api/{each.__name__}", each) for each in (cameras, frame, watch, subscribe)
    )
    app.add_routes(
        [web.post("/api/describe", describe), web.get("/", _file(STATIC / "index.html"))]
    )
    app.add_routes(web.get(f"/{p.name}", _file(p)) for p in STATIC.iterdir() if p.suffix in TYPES)
    return app


def _file(path: Path) -> Handler:
    body = path.read_bytes()

    async def send(_: web.Request) -> web.Response:
        return web.Response(body=body, content_type=TYPES[path.suffix], charset="utf-8")

    return send


@web.middleware
async def _faults(request: web.Request, handler: Any) -> web.StreamResponse:
    try:
        response: web.StreamResponse = await handler(request)
    except web.HTTPException:
        raise
    except Exception as error:
        code, cause = outcome_of(error)
        return web.json_response({"text": cause}, status=STATUSES.get(code, 500))
    return response


async def _socket(request: web.Request, ping: float | None = PING_SECONDS) -> web.WebSocketResponse:
    socket = web.WebSocketResponse(max_msg_size=MAX_MESSAGE_BYTES, compress=False, heartbeat=ping)
    await socket.prepare(request)
    return socket


async def _requests(socket: web.WebSocketResponse) -> AsyncIterator[pb.WatchRequest]:
    """Text is a request in protobuf's JSON, and an empty message closes the send side."""
    async for message in socket:
        if message.type not in (WSMsgType.TEXT, WSMsgType.BINARY) or not message.data:
            return
        yield parsed(pb.WatchRequest, message.data)


async def _send(responses: Responses, socket: web.WebSocketResponse) -> web.WebSocketResponse:
    with suppress(ConnectionError):
        try:
            async with aclosing(responses):
                async for response in responses:
                    await socket.send_str(flat_json(flat(response)))
        except ConnectionError:
            raise
        except Exception as error:
            code, cause = outcome_of(error)
            await socket.send_json({"type": "error", "code": code.name, "text": cause})
        await socket.close()
    return socket
