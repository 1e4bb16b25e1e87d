"""The `earsight.v1` gRPC service."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import aclosing, asynccontextmanager
from typing import Any

import grpc
from google.protobuf.message import Message
from grpc_reflection.v1alpha import reflection
from grpc_reflection.v1alpha.reflection_pb2 import ServerReflectionRequest

from earsight_protos import earsight_pb2 as pb
from earsight_protos.limits import ID_HEADER, RETRY_HEADER
from earsight_server.serving.access import Access, Caller
from earsight_server.serving.backend import Responses
from earsight_server.serving.hub import Hub
from earsight_server.serving.limits import timeout
from earsight_server.serving.outcomes import recorded
from earsight_server.serving.requests import parsed

NAME = pb.DESCRIPTOR.services_by_name["EarsightService"].full_name
Context = grpc.aio.ServicerContext


class Service:
    def __init__(self, hub: Hub, access: Access) -> None:
        self._hub, self._access = hub, access

    def handler(self) -> grpc.GenericRpcHandler:
        """To gRPC, every method is a stream of bytes each way. It then reads nothing until the
        token is known, and a message that is garbled gets a proper error."""
        hub, stream = self._hub, grpc.stream_stream_rpc_method_handler
        methods: dict[str, Any] = {
            "Watch": self._watch,
            "Subscribe": self._subscribe,
            "ListCameras": self._unary("ListCameras", hub.list_cameras, pb.ListCamerasRequest),
            "GetFrame": self._unary("GetFrame", hub.get_frame, pb.GetFrameRequest),
            "Describe": self._unary("Describe", hub.describe, pb.DescribeRequest),
            "History": self._unary("History", hub.history, pb.HistoryRequest),
            "Transcribe": self._unary("Transcribe", hub.transcribe, pb.TranscribeRequest),
        }
        return grpc.method_handlers_generic_handler(
            NAME, {k: stream(v) for k, v in methods.items()}
        )

    def reflection(self, names: list[str]) -> grpc.GenericRpcHandler:
        """The standard one, behind the tokens."""
        servicer: Any = reflection.aio.ReflectionServicer(names)  # type: ignore[attr-defined]

        async def handle(_: object, context: Context) -> None:
            async with self._call("Reflection", context):
                requests = _all(ServerReflectionRequest, context)
                async for response in servicer.ServerReflectionInfo(requests, context):
                    await self._write(response, context)

        method: Any = grpc.stream_stream_rpc_method_handler(handle)
        name = reflection.SERVICE_NAME
        return grpc.method_handlers_generic_handler(name, {"ServerReflectionInfo": method})

    async def _watch(self, _: object, context: Context) -> None:
        async with self._call("Watch", context) as caller:
            await self._send(self._hub.watch(_all(pb.WatchRequest, context), caller), context)

    async def _subscribe(self, _: object, context: Context) -> None:
        async with self._call("Subscribe", context) as caller:
            request = await self._only(pb.SubscribeRequest, context)
            await self._send(self._hub.subscribe(request, caller), context)

    def _unary(
        self, name: str, method: Callable[[Any, Caller], Awaitable[Message]], kind: type[Message]
    ) -> Any:
        async def handle(_: object, context: Context) -> None:
            async with self._call(name, context) as caller:
                await self._write(await method(await self._only(kind, context), caller), context)

        return handle

    async def _only(self, kind: type[Message], context: Context) -> Any:
        async with timeout(self._hub.idle_seconds, "the client has sent nothing"):
            return parsed(kind, await context.read() or b"")

    @asynccontextmanager
    async def _call(self, method: str, context: Context) -> AsyncIterator[Caller]:
        with recorded(method, self._hub.metrics) as outcome:
            headers: Any = context.invocation_metadata() or ()
            authorization = next((v for k, v in headers if k == "authorization"), "")
            async with self._access.call(authorization, context.peer(), outcome) as caller:
                yield caller
        hint = [(RETRY_HEADER, str(1000 * outcome.retry_after))] if outcome.retry_after else []
        context.set_trailing_metadata(((ID_HEADER, outcome.id), *hint))
        if outcome.code != grpc.StatusCode.OK:
            await context.abort(outcome.code, outcome.cause)

    async def _send(self, responses: Responses, context: Context) -> None:
        async with aclosing(responses):
            async for response in responses:
                await self._write(response, context)

    async def _write(self, response: Message, context: Context) -> None:
        async with timeout(self._hub.idle_seconds, "the client has read nothing"):
            try:
                await context.write(response.SerializeToString())
            except Exception as error:  # gRPC's own has no public class.
                raise ConnectionError from error


async def _all(kind: type[Message], context: Context) -> AsyncIterator[Any]:
    """gRPC's own iterator gives a warning if it is left unfinished."""
    while isinstance(message := await context.read(), bytes):
        yield parsed(kind, message)
