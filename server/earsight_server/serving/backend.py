"""What the hub needs of whatever runs the pipeline: this process, or a cluster's replicas."""

from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import AbstractAsyncContextManager
from typing import Protocol

from prometheus_client import Metric

from earsight_protos import earsight_pb2 as pb
from earsight_server.cameras.camera import CameraHost
from earsight_server.history.archive import Models
from earsight_server.runtime.scheduler import Asker

Responses = AsyncGenerator[pb.WatchResponse, None]


class Backend(CameraHost, Models, Protocol):
    def running(self) -> AbstractAsyncContextManager[None]: ...

    def stop(self) -> None:
        """Has every stream and camera close its open events, and then raise Unavailable."""

    def watch(
        self, config: pb.StreamConfig, requests: AsyncIterator[pb.WatchRequest], asker: Asker
    ) -> Responses: ...

    async def describe(self, request: pb.DescribeRequest, asker: Asker) -> pb.DescribeResponse: ...

    async def transcribe(self, request: pb.TranscribeRequest) -> pb.TranscribeResponse: ...

    async def families(self) -> list[Metric]: ...
