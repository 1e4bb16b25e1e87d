"""What the hub needs of whatever runs the pipeline: this process, or a cluster's replicas."""

from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import AbstractAsyncContextManager
from typing import NamedTuple, Protocol

from prometheus_client import Metric

from earsight_protos import earsight_pb2 as pb
from earsight_protos.bundle_pb2 import Manifest

from .pipeline.metrics import Metrics
from .pipeline.scheduler import Asker

STOPPING = "the server is stopping"
Responses = AsyncGenerator[pb.WatchResponse, None]


class Pulled(NamedTuple):
    """A camera's event, with its frame. Each connection has its own Ready and clock."""

    response: pb.WatchResponse
    jpeg: bytes | None = None


class Backend(Protocol):
    metrics: Metrics

    @property
    def manifest(self) -> Manifest: ...

    @property
    def device(self) -> str: ...

    def running(self) -> AbstractAsyncContextManager[None]: ...

    def stop(self) -> None:
        """Has every stream and camera close its open events, and then raise Unavailable."""

    def watch(
        self, config: pb.StreamConfig, requests: AsyncIterator[pb.WatchRequest], asker: Asker
    ) -> Responses: ...

    def pull(self, camera: str) -> AsyncGenerator[Pulled, None]:
        """Owns the camera for as long as it is read."""

    async def picture(self, camera: str) -> bytes: ...

    async def describe(self, request: pb.DescribeRequest, asker: Asker) -> pb.DescribeResponse: ...

    async def families(self) -> list[Metric]: ...
