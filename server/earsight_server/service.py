"""The `earsight.v1` gRPC service."""

import logging
from collections.abc import AsyncIterator
from contextlib import closing

import grpc
from google.protobuf.message import DecodeError

from earsight_protos import earsight_pb2 as pb

from .call import Call
from .intake import checked_config
from .pipeline.decode import hardware_decoder
from .pipeline.engine import Engine
from .pipeline.errors import BadInput, OutOfMemory
from .settings import Settings

log = logging.getLogger(__name__)
NAME = pb.DESCRIPTOR.services_by_name["EarsightService"].full_name


class Service:
    def __init__(self, engine: Engine, settings: Settings) -> None:
        self._engine, self._max_streams = engine, settings.max_streams
        self._hardware = hardware_decoder(settings.hardware_decoding)
        self._open = 0
        engine.metrics.open_streams.set_function(lambda: self._open)

    def handler(self) -> grpc.GenericRpcHandler:
        # Requests are parsed here, not by gRPC, so that one that is garbled gets a proper error.
        watch: grpc.RpcMethodHandler = grpc.stream_stream_rpc_method_handler(
            self._watch, response_serializer=pb.WatchResponse.SerializeToString
        )
        return grpc.method_handlers_generic_handler(NAME, {"Watch": watch})

    async def _watch(
        self, messages: AsyncIterator[bytes], context: grpc.aio.ServicerContext
    ) -> None:
        code, cause = grpc.StatusCode.CANCELLED, ""
        self._open += 1
        try:
            if self._open > self._max_streams:
                code = grpc.StatusCode.RESOURCE_EXHAUSTED
                cause = f"the server is at its limit of {self._max_streams} streams"
            else:
                await self._stream(_parsed(messages), context)
                code = grpc.StatusCode.OK
        except BadInput as error:
            code, cause = grpc.StatusCode.INVALID_ARGUMENT, str(error)
        except OutOfMemory as error:
            code, cause = grpc.StatusCode.RESOURCE_EXHAUSTED, str(error)
        except Exception:
            if not context.done():
                log.exception("A stream failed")
                code, cause = grpc.StatusCode.INTERNAL, "the server failed; its log has the cause"
        finally:
            self._open -= 1
            self._engine.metrics.streams.labels(code.name).inc()
        if cause:
            await context.abort(code, cause)

    async def _stream(
        self, requests: AsyncIterator[pb.WatchRequest], context: grpc.aio.ServicerContext
    ) -> None:
        config = checked_config(await anext(requests, None))
        with closing(Call(self._engine, self._hardware, config, requests)) as call:
            async for response in call.responses():
                await context.write(response)


async def _parsed(messages: AsyncIterator[bytes]) -> AsyncIterator[pb.WatchRequest]:
    async for message in messages:
        try:
            yield pb.WatchRequest.FromString(message)
        except DecodeError as error:
            raise BadInput("a message is not a WatchRequest") from error
