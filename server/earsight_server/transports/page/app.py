"""The page's routes. They carry the contract's requests, and give events as flat JSON."""

import asyncio
import json
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import aclosing, suppress

from aiohttp import WSMsgType, web
from aiohttp.typedefs import Handler
from google.protobuf.json_format import MessageToDict
from grpc import StatusCode

from earsight_protos import earsight_pb2 as pb
from earsight_protos.limits import MAX_MESSAGE_BYTES
from earsight_server.errors import BadInput
from earsight_server.serving.access import Access, Caller
from earsight_server.serving.backend import Responses
from earsight_server.serving.hub import Hub
from earsight_server.serving.limits import timeout
from earsight_server.serving.outcomes import Outcome, recorded
from earsight_server.serving.requests import Request, parsed

from .replies import page_camera, page_event, page_history, page_objects
from .site import STATIC, site

STATUSES = {
    StatusCode.INVALID_ARGUMENT: 400,
    StatusCode.FAILED_PRECONDITION: 400,
    StatusCode.UNAUTHENTICATED: 401,
    StatusCode.PERMISSION_DENIED: 403,
    StatusCode.NOT_FOUND: 404,
    StatusCode.RESOURCE_EXHAUSTED: 429,
    StatusCode.UNAVAILABLE: 503,
}
SUBSCRIBE_QUERY = ("camera", "after", "verbosity")
COOKIE, COOKIE_SECONDS = "earsight", 365 * 86_400
HEARTBEAT_SECONDS = 1.0  # A page calls itself live only while it hears them.

Route = Callable[[web.Request, Caller, web.WebSocketResponse], Awaitable[web.StreamResponse]]


class _Routes:
    """The handlers of the page's API, each of which makes one call to the hub."""

    def __init__(self, hub: Hub, access: Access) -> None:
        self._hub, self._access = hub, access

    def call(self, method: str, route: Route) -> Handler:
        async def handle(request: web.Request) -> web.StreamResponse:
            socket = web.WebSocketResponse(max_msg_size=MAX_MESSAGE_BYTES, compress=False)
            with recorded(method, self._hub.metrics) as outcome:
                cookie = f"Bearer {request.cookies.get(COOKIE, '')}"
                authorization = request.headers.get("Authorization", cookie)
                peer = request.get_extra_info("peername", ())[:2]
                try:
                    async with self._access.call(
                        authorization, ":".join(map(str, peer)), outcome
                    ) as caller:
                        return await route(request, caller, socket)
                except web.HTTPException as error:
                    raise BadInput(error.text) from error
            return await _fault(outcome, socket)

        return handle

    async def sign_in(self, request: web.Request, *_: object) -> web.Response:
        """A socket cannot carry a header, so the token is kept in a cookie."""
        response, token = (
            web.json_response({}),
            request.headers.get("Authorization", "")[7:].strip(),
        )
        secure = request.secure or request.headers.get("Origin", "").startswith("https:")
        response.set_cookie(
            COOKIE, token, max_age=COOKIE_SECONDS, secure=secure, httponly=True, samesite="Strict"
        )
        return response

    async def cameras(self, _: web.Request, caller: Caller, __: object) -> web.Response:
        found = await self._hub.list_cameras(pb.ListCamerasRequest(), caller)
        return web.json_response([*map(page_camera, found.cameras)])

    async def frame(self, request: web.Request, caller: Caller, _: object) -> web.Response:
        camera, seq = request.query.get("camera", ""), request.query.get("seq", "")
        found = await self._hub.get_frame(pb.GetFrameRequest(camera=camera, seq=seq), caller)
        headers = {"Earsight-Objects": page_objects(found)}
        return web.Response(body=found.jpeg, content_type="image/jpeg", headers=headers)

    async def describe(self, request: web.Request, caller: Caller, _: object) -> web.Response:
        asked = await _body(pb.DescribeRequest, request)
        return web.json_response(MessageToDict(await self._hub.describe(asked, caller)))

    async def history(self, request: web.Request, caller: Caller, _: object) -> web.Response:
        asked = await _body(pb.HistoryRequest, request)
        return web.json_response(page_history(await self._hub.history(asked, caller)))

    async def transcribe(self, request: web.Request, caller: Caller, _: object) -> web.Response:
        asked = await _body(pb.TranscribeRequest, request)
        return web.json_response(MessageToDict(await self._hub.transcribe(asked, caller)))

    async def watch(
        self, request: web.Request, caller: Caller, socket: web.WebSocketResponse
    ) -> web.StreamResponse:
        await socket.prepare(request)
        return await self._send(self._hub.watch(_requests(socket), caller), socket)

    async def subscribe(
        self, request: web.Request, caller: Caller, socket: web.WebSocketResponse
    ) -> web.StreamResponse:
        await socket.prepare(request)
        fields = {name: request.query[name] for name in SUBSCRIBE_QUERY if name in request.query}
        asked = parsed(pb.SubscribeRequest, json.dumps(fields | {"restate": True}))
        responses = self._hub.subscribe(asked, caller)
        reading = asyncio.create_task(socket.receive())  # Or the browser's goodbye goes unheard.
        beating = asyncio.create_task(_send_heartbeats(socket))
        try:
            return await self._send(responses, socket)
        finally:
            reading.cancel()
            beating.cancel()

    async def _send(
        self, responses: Responses, socket: web.WebSocketResponse
    ) -> web.StreamResponse:
        async with aclosing(responses):
            async for response in responses:
                async with timeout(self._hub.idle_seconds, "the client has read nothing"):
                    await socket.send_str(page_event(response))
        await socket.close()
        return socket


def application(hub: Hub, access: Access, hosts: Iterable[str]) -> web.Application:
    routes = _Routes(hub, access)
    app = site(STATIC, max_body=MAX_MESSAGE_BYTES, hosts=hosts)
    app.add_routes(
        [
            web.post("/api/sign-in", routes.call("SignIn", routes.sign_in)),
            web.get("/api/cameras", routes.call("ListCameras", routes.cameras)),
            web.get("/api/frame", routes.call("GetFrame", routes.frame)),
            web.post("/api/describe", routes.call("Describe", routes.describe)),
            web.post("/api/history", routes.call("History", routes.history)),
            web.post("/api/transcribe", routes.call("Transcribe", routes.transcribe)),
            web.get("/api/watch", routes.call("Watch", routes.watch)),
            web.get("/api/subscribe", routes.call("Subscribe", routes.subscribe)),
        ]
    )
    return app


async def _body(kind: type[Request], request: web.Request) -> Request:
    """A request that holds media comes in binary, and any other in protobuf's JSON."""
    body = await request.read()
    is_binary = request.content_type == "application/protobuf"
    return parsed(kind, body if is_binary else body.decode(errors="replace"))


async def _send_heartbeats(socket: web.WebSocketResponse) -> None:
    with suppress(ConnectionError):
        while True:
            await asyncio.sleep(HEARTBEAT_SECONDS)
            await socket.send_json({"type": "heartbeat"})


async def _fault(outcome: Outcome, socket: web.WebSocketResponse) -> web.StreamResponse:
    told = {"type": "error", "code": outcome.code.name, "text": outcome.cause}
    if not socket.prepared:
        headers = {"Retry-After": str(outcome.retry_after)} if outcome.retry_after else {}
        return web.json_response(told, status=STATUSES.get(outcome.code, 500), headers=headers)
    with suppress(ConnectionError):
        await socket.send_json(told | {"retry_after": outcome.retry_after})
        await socket.close()
    return socket


async def _requests(socket: web.WebSocketResponse) -> AsyncIterator[pb.WatchRequest]:
    """Text is a request in protobuf's JSON, and an empty message closes the send side."""
    async for message in socket:
        if message.type not in (WSMsgType.TEXT, WSMsgType.BINARY) or not message.data:
            return
        yield parsed(pb.WatchRequest, message.data)
