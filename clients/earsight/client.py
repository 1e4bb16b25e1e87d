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
from contextlib import aclosing, contextmanager
from functools import partial
from types import SimpleNamespace
from typing import Any, Self, Unpack

import grpc

from earsight_protos import earsight_pb2 as pb
from earsight_protos.earsight_pb2_grpc import EarsightServiceStub
from earsight_protos.limits import CHANNEL_OPTIONS, DEFAULT_PORT, ID_HEADER, RETRY_HEADER
from earsight_protos.media.devices import OWN_SIZE

from .credentials import Credentials
from .errors import EarsightError
from .events import Event, from_response, position_of
from .media import Media, Options, StreamOptions, Verbosity, config_request, media_requests
from .requests import (
    Description,
    Filter,
    Period,
    Result,
    Transcript,
    UnaryCall,
    cameras_call,
    describe_call,
    frame_call,
    history_request,
    page_call,
    subscribe_request,
    summary_call,
    transcribe_call,
)
from .sources.opening import open_source

DEFAULT_ADDRESS = f"127.0.0.1:{DEFAULT_PORT}"
GRPC_OPTIONS = (
    *CHANNEL_OPTIONS,
    ("grpc.enable_http_proxy", 0),  # A web proxy in the environment must not be handed the media.
    ("grpc.use_local_subchannel_pool", 1),  # A new client must not inherit a dead connection.
)

OnPosition = Callable[[float], object]


class _BaseClient:
    """What both clients share: the channel, the stub, and the wording of errors."""

    _grpc: Any

    def __init__(
        self, address: str = DEFAULT_ADDRESS, credentials: Credentials | None = None
    ) -> None:
        credentials = credentials or Credentials()
        headers, secure = credentials.headers(), credentials.channel(address)
        if secure:
            self._channel = self._grpc.secure_channel(address, secure, GRPC_OPTIONS)
        else:
            self._channel = self._grpc.insecure_channel(address, GRPC_OPTIONS)
        self._address, self._secure = address, bool(secure)
        methods = vars(EarsightServiceStub(self._channel)).items()
        self._stub = SimpleNamespace(**{name: partial(m, metadata=headers) for name, m in methods})

    @contextmanager
    def _translating_errors(self, faults: Iterable[Exception] = ()) -> Iterator[None]:
        """A fault in the caller's own media comes before any of the call's."""
        try:
            yield
        except grpc.RpcError as failure:
            faults = [*faults, self._error(failure)]
        for fault in faults:
            raise fault

    def _error(self, error: Any) -> EarsightError:
        text, trailers = (
            error.details() or error.code().name,
            dict(iter(error.trailing_metadata() or ())),
        )
        if error.code() == grpc.StatusCode.UNAVAILABLE and ID_HEADER not in trailers:
            text = f"no server answers at {self._address} ({text})"
            if not self._secure and "refused" not in text:
                text += ". If it has TLS, give its certificate with --ca"
        wait = trailers.get(RETRY_HEADER, "")
        return EarsightError(text, error.code(), int(wait) / 1000 if wait.isdecimal() else None)


class Client(_BaseClient):
    """A blocking client of one Earsight server."""

    _grpc = grpc

    def watch(
        self,
        source: str | os.PathLike[str],
        *,
        realtime: bool = False,
        microphone: str = "",
        camera_certificate: str | os.PathLike[str] | None = None,
        size: str = OWN_SIZE,
        **options: Unpack[Options],
    ) -> Generator[Event, None, None]:
        """The events of a file, a URL, a capture device, or "-" for standard input."""
        opened = open_source(source, realtime, microphone, camera_certificate, size)
        return self.stream(opened.chunks, live=opened.live, name=opened.name, **options)

    def stream(
        self,
        media: Iterable[Media],
        *,
        live: bool,
        on_position: OnPosition | None = None,
        **options: Unpack[StreamOptions],
    ) -> Generator[Event, None, None]:
        """The events of container bytes, or of packets in the formats `video` and `audio`.

        If `media` raises, the events of what it gave are yielded first, and then its error.
        """
        config = config_request(live, **options)
        faults: list[Exception] = []

        def requests() -> Iterator[pb.WatchRequest]:
            yield config
            try:
                for item in media:
                    yield from media_requests(item)
            except Exception as fault:
                faults.append(fault)

        with self._translating_errors(faults):
            yield from _events(self._stub.Watch(requests()), on_position)

    def subscribe(
        self,
        camera: str,
        *,
        after: str = "",
        only: Filter | None = None,
        verbosity: Verbosity = "normal",
    ) -> Generator[Event, None, None]:
        """The events of one of the server's cameras: from now, or after the event of that `seq`."""
        request = subscribe_request(camera, after, only, verbosity)
        with self._translating_errors():
            yield from _events(self._stub.Subscribe(request))

    def history(
        self,
        camera: str = "",
        *,
        search: str = "",
        oldest_first: bool = False,
        **period: Unpack[Period],
    ) -> Generator[Event, None, None]:
        """The stored events of one camera or of all: the newest first, or the best match."""
        request = history_request(camera, period, search=search, oldest_first=oldest_first)
        yield from self._call(page_call(request))
        while request.page_token:
            yield from self._call(page_call(request))

    def summary(self, camera: str = "", **period: Unpack[Period]) -> list[str]:
        """A few sentences on what is stored: of the last day, unless `since` is given."""
        return self._call(summary_call(camera, period))

    def cameras(self) -> dict[str, bool]:
        """Whether each of the server's cameras is up."""
        return self._call(cameras_call())

    def frame(self, camera: str, seq: str = "") -> bytes:
        """A JPEG of the event that has this `seq`, or of the present view."""
        return self._call(frame_call(camera, seq))

    def describe(
        self,
        image: bytes | None = None,
        *,
        camera: str | None = None,
        question: str = "",
        brief: bool = False,
        detail: bool = False,
    ) -> Description:
        return self._call(describe_call(image, camera, question, brief, detail))

    def transcribe(self, pcm: bytes, sample_rate: int, language: str = "") -> Transcript:
        """What is said in at most 30 s of signed 16-bit little-endian mono samples."""
        return self._call(transcribe_call(pcm, sample_rate, language))

    def _call(self, call: UnaryCall[Result]) -> Result:
        with self._translating_errors():
            return call.result(getattr(self._stub, call.method)(call.request))

    def close(self) -> None:
        self._channel.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncClient(_BaseClient):
    """`Client` for asyncio. Make it inside the event loop that will use it."""

    _grpc = grpc.aio

    async def watch(
        self,
        source: str | os.PathLike[str],
        *,
        realtime: bool = False,
        microphone: str = "",
        camera_certificate: str | os.PathLike[str] | None = None,
        size: str = OWN_SIZE,
        **options: Unpack[Options],
    ) -> AsyncGenerator[Event, None]:
        opened = await asyncio.to_thread(
            open_source, source, realtime, microphone, camera_certificate, size
        )
        events = self.stream(opened.chunks, live=opened.live, name=opened.name, **options)
        async with aclosing(events):
            async for event in events:
                yield event

    async def stream(
        self,
        media: AsyncIterable[Media] | Iterable[Media],
        *,
        live: bool,
        on_position: OnPosition | None = None,
        **options: Unpack[StreamOptions],
    ) -> AsyncGenerator[Event, None]:
        """A plain iterable may block: it is read on a thread."""
        config = config_request(live, **options)
        faults: list[Exception] = []

        answered = asyncio.Event()

        async def requests() -> AsyncIterator[pb.WatchRequest]:
            yield config
            # If a write meets the server's refusal, grpc.aio reports its own error in its place.
            await answered.wait()
            if call.done():
                return
            try:
                async for item in media if isinstance(media, AsyncIterable) else _threaded(media):
                    for request in media_requests(item):
                        yield request
            except Exception as fault:
                faults.append(fault)

        with self._translating_errors(faults), _cancelling(self._stub.Watch(requests())) as call:
            try:
                async for response in call:
                    answered.set()
                    if event := _event(response, on_position):
                        yield event
            finally:
                answered.set()

    async def subscribe(
        self,
        camera: str,
        *,
        after: str = "",
        only: Filter | None = None,
        verbosity: Verbosity = "normal",
    ) -> AsyncGenerator[Event, None]:
        request = subscribe_request(camera, after, only, verbosity)
        with self._translating_errors(), _cancelling(self._stub.Subscribe(request)) as call:
            async for response in call:
                if event := from_response(response):
                    yield event

    async def history(
        self,
        camera: str = "",
        *,
        search: str = "",
        oldest_first: bool = False,
        **period: Unpack[Period],
    ) -> AsyncGenerator[Event, None]:
        request = history_request(camera, period, search=search, oldest_first=oldest_first)
        while True:
            for event in await self._call(page_call(request)):
                yield event
            if not request.page_token:
                return

    async def summary(self, camera: str = "", **period: Unpack[Period]) -> list[str]:
        return await self._call(summary_call(camera, period))

    async def cameras(self) -> dict[str, bool]:
        return await self._call(cameras_call())

    async def frame(self, camera: str, seq: str = "") -> bytes:
        return await self._call(frame_call(camera, seq))

    async def describe(
        self,
        image: bytes | None = None,
        *,
        camera: str | None = None,
        question: str = "",
        brief: bool = False,
        detail: bool = False,
    ) -> Description:
        return await self._call(describe_call(image, camera, question, brief, detail))

    async def transcribe(self, pcm: bytes, sample_rate: int, language: str = "") -> Transcript:
        return await self._call(transcribe_call(pcm, sample_rate, language))

    async def _call(self, call: UnaryCall[Result]) -> Result:
        with self._translating_errors():
            return call.result(await getattr(self._stub, call.method)(call.request))

    async def close(self) -> None:
        await self._channel.close(None)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()


@contextmanager
def _cancelling(call: Any) -> Iterator[Any]:
    try:
        yield call
    finally:
        call.cancel()


def _events(call: Any, on_position: OnPosition | None = None) -> Iterator[Event]:
    with _cancelling(call):
        yield from filter(None, (_event(response, on_position) for response in call))


def _event(response: pb.WatchResponse, on_position: OnPosition | None) -> Event | None:
    event = from_response(response)
    if on_position:
        on_position(position_of(response, event))
    return event


async def _threaded(media: Iterable[Media]) -> AsyncIterator[Media]:
    items = iter(media)
    while (item := await asyncio.to_thread(next, items, None)) is not None:
        yield item
