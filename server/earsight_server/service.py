"""The `earsight.v1` gRPC service."""

from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable
from contextlib import aclosing, asynccontextmanager
from typing import Any

import grpc
from google.protobuf.message import Message

from earsight_protos import earsight_pb2 as pb

from .hub import Hub
from .intake import parsed
from .outcomes import Outcome, outcome_of
from .pipeline.metrics import Metrics

NAME = pb.DESCRIPTOR.services_by_name["EarsightService"].full_name
Context = grpc.aio.ServicerContext


class Service:
    def __init__(self, hub: Hub, metrics: Metrics) -> None:
        self._hub, self._metrics = hub, metrics

    def handler(self) -> grpc.GenericRpcHandler:
        # Requests are parsed here, not by gRPC, so that one that is garbled gets a proper error.
        methods: dict[str, grpc.RpcMethodHandler] = {
            "Watch": grpc.stream_stream_rpc_method_handler(self._watch),
            "Subscribe": grpc.unary_stream_rpc_method_handler(self._subscribe),
            "ListCameras": self._unary(self._hub.list_cameras, pb.ListCamerasRequest),
            "GetFrame": self._unary(self._hub.get_frame, pb.GetFrameRequest),
            "Describe": self._unary(self._hub.describe, pb.DescribeRequest),
        }
        return grpc.method_handlers_generic_handler(NAME, methods)

    async def _watch(self, messages: AsyncIterator[bytes], context: Context) -> None:
        requests = (parsed(pb.WatchRequest, message) async for message in messages)
        async with self._call(context, self._metrics.streams):
            await _send(self._hub.watch(requests), context)

    async def _subscribe(self, message: bytes, context: Context) -> None:
        async with self._call(context):
            await _send(self._hub.subscribe(parsed(pb.SubscribeRequest, message)), context)

    def _unary(
        self, method: Callable[[Any], Awaitable[Message]], kind: type[Message]
    ) -> grpc.RpcMethodHandler:
        async def handle(message: bytes, context: Context) -> bytes:
            async with self._call(context):
                return (await method(parsed(kind, message))).SerializeToString()

        return grpc.unary_unary_rpc_method_handler(handle)

    @asynccontextmanager
    async def _call(self, context: Context, counter: Any = None) -> AsyncIterator[None]:
        outcome = Outcome(grpc.StatusCode.CANCELLED, "")
        try:
            yield
            outcome = Outcome(grpc.StatusCode.OK, "")
        except Exception as error:
            if context.done():
                raise
            outcome = outcome_of(error)
            await context.abort(*outcome)
        finally:
            if counter:
                counter.labels(outcome.code.name).inc()


async def _send(responses: AsyncGenerator[pb.WatchResponse, None], context: Context) -> None:
    async with aclosing(responses):
        async for response in responses:
            await context.write(response.SerializeToString())
