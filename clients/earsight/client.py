"""The blocking client and the asyncio client."""

import asyncio
import os
from collections.abc import (
    AsyncGenerator,
    AsyncIterable,
    AsyncIterator,
    Callable,
    Generator,
    Iterable,
    Iterator,
)
from contextlib import aclosing
from typing import Any, Self

import grpc

from earsight_protos import earsight_pb2 as pb
from earsight_protos.earsight_pb2_grpc import EarsightServiceStub
from earsight_protos.limits import CHANNEL_OPTIONS, DEFAULT_PORT

from .errors import EarsightError
from .events import Event, from_response, position_of
from .media import AudioFormat, Packet, SoundOptions, VideoCodec, config_request, media_requests
from .sources import open_source

DEFAULT_ADDRESS = f"127.0.0.1:{DEFAULT_PORT}"
# A web proxy in the environment must not be handed what a camera sees.
OPTIONS = (*CHANNEL_OPTIONS, ("grpc.enable_http_proxy", 0))

Media = bytes | Packet


class Client:
    def __init__(self, address: str = DEFAULT_ADDRESS) -> None:
        self._address = address
        self._channel = grpc.insecure_channel(address, OPTIONS)

    def watch(
        self,
        source: str | os.PathLike[str],
        *,
        realtime: bool = False,
        captioner: str = "",
        sounds: SoundOptions | None = None,
        overlapping: bool = False,
    ) -> Generator[Event, None, None]:
        """The events of a file, a URL, a capture device, or "-" for standard input."""
        opened = open_source(source, realtime)
        return self.stream(
            opened.chunks,
            live=opened.live,
            name=opened.name,
            captioner=captioner,
            sounds=sounds,
            overlapping=overlapping,
        )

    def stream(
        self,
        media: Iterable[Media],
        *,
        live: bool,
        name: str = "",
        captioner: str = "",
        video: VideoCodec | None = None,
        audio: AudioFormat | None = None,
        sounds: SoundOptions | None = None,
        overlapping: bool = False,
        on_position: Callable[[float], object] = lambda _: None,
    ) -> Generator[Event, None, None]:
        """The events of container bytes, or of packets in the formats `video` and `audio`.

        If `media` raises, the events of what it gave are yielded first, and then its error.
        """
        config = config_request(name, live, captioner, video, audio, sounds, overlapping)
        faults: list[Exception] = []

        def requests() -> Iterator[pb.WatchRequest]:
            yield config
            try:
                for item in media:
                    yield from media_requests(item)
            except Exception as fault:
                faults.append(fault)

        call: Any = EarsightServiceStub(self._channel).Watch(requests())
        try:
            for response in call:
                event = from_response(response)
                on_position(position_of(response, event))
                if event:
                    yield event
        except grpc.RpcError as error:
            faults.append(_explained(error, self._address))
        finally:
            call.cancel()
        if faults:
            raise faults[0]

    def close(self) -> None:
        self._channel.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncClient:
    """`Client` for asyncio. Make it inside the event loop that will use it."""

    def __init__(self, address: str = DEFAULT_ADDRESS) -> None:
        self._address = address
        self._channel = grpc.aio.insecure_channel(address, OPTIONS)

    async def watch(
        self,
        source: str | os.PathLike[str],
        *,
        realtime: bool = False,
        captioner: str = "",
        sounds: SoundOptions | None = None,
        overlapping: bool = False,
    ) -> AsyncGenerator[Event, None]:
        opened = await asyncio.to_thread(open_source, source, realtime)
        events = self.stream(
            opened.chunks,
            live=opened.live,
            name=opened.name,
            captioner=captioner,
            sounds=sounds,
            overlapping=overlapping,
        )
        async with aclosing(events):
            async for event in events:
                yield event

    async def stream(
        self,
        media: AsyncIterable[Media] | Iterable[Media],
        *,
        live: bool,
        name: str = "",
        captioner: str = "",
        video: VideoCodec | None = None,
        audio: AudioFormat | None = None,
        sounds: SoundOptions | None = None,
        overlapping: bool = False,
        on_position: Callable[[float], object] = lambda _: None,
    ) -> AsyncGenerator[Event, None]:
        """A plain iterable may block: it is read on a thread."""
        config = config_request(name, live, captioner, video, audio, sounds, overlapping)
        faults: list[Exception] = []

        async def requests() -> AsyncIterator[pb.WatchRequest]:
            yield config
            try:
                async for item in media if isinstance(media, AsyncIterable) else _threaded(media):
                    for request in media_requests(item):
                        yield request
            except Exception as fault:
                faults.append(fault)

        call = EarsightServiceStub(self._channel).Watch(requests())
        try:
            async for response in call:
                event = from_response(response)
                on_position(position_of(response, event))
                if event:
                    yield event
        except grpc.RpcError as error:
            faults.append(_explained(error, self._address))
        finally:
            call.cancel()
        if faults:
            raise faults[0]

    async def close(self) -> None:
        await self._channel.close(None)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()


async def _threaded(media: Iterable[Media]) -> AsyncIterator[Media]:
    items = iter(media)
    while (item := await asyncio.to_thread(next, items, None)) is not None:
        yield item


def _explained(error: Any, address: str) -> EarsightError:
    if error.code() == grpc.StatusCode.UNAVAILABLE:
        return EarsightError(f"no server answers at {address} ({error.details()})", error.code())
    return EarsightError(error.details() or error.code().name, error.code())
