"""Joins one gRPC call, on the event loop, to its pipeline, on a thread."""

import asyncio
import queue
import threading
from collections.abc import AsyncIterator, Generator, Iterator
from concurrent.futures import CancelledError
from contextlib import closing, suppress
from contextvars import copy_context

from av.codec.hwaccel import HWAccel

from earsight_protos import earsight_pb2 as pb
from earsight_protos.limits import HEARTBEAT_SECONDS
from earsight_server.events.emitter import Emitter
from earsight_server.events.kinds import is_danger
from earsight_server.events.verbosity import checked_verbosity
from earsight_server.logs import stream_id
from earsight_server.media.decode import MediaDecoder, TimedFrame
from earsight_server.pipeline.state import StreamState
from earsight_server.pipeline.stream import Stream
from earsight_server.pipeline.track import StreamContext
from earsight_server.runtime.engine import Engine
from earsight_server.runtime.scheduler import Asker

from .file_memory import FileMemory
from .requests import checked_framing, decoded_frames

MAX_UNREAD_EVENTS = 256
READ_AHEAD = 2  # Messages.
# While video is paused, pictures up to this size are still decoded, to answer questions from.
MAX_PAUSED_PIXELS = 640 * 640


def _is_danger(item: object) -> bool:
    return isinstance(item, pb.WatchResponse) and is_danger(item.sound)


class Call:
    """Messages are read only just ahead of the pipeline, so gRPC's flow control bounds the
    input. Unread events hold a file's pipeline up; a live one loses the oldest, dangers last."""

    def __init__(
        self,
        engine: Engine,
        hardware: HWAccel | None,
        config: pb.StreamConfig,
        requests: AsyncIterator[pb.WatchRequest],
        asker: Asker,
        memory: FileMemory,
    ) -> None:
        self._memory = memory
        self._engine, self._hardware, self._config = engine, hardware, config
        self._loop = asyncio.get_running_loop()
        name = config.name or f"stream-{stream_id.get()[:12]}"
        self.state, live = StreamState(), config.mode == pb.MODE_LIVE
        self._emitter = Emitter(name, live, self._send, engine.metrics, self.state.clock)
        self._emitter.verbosity = checked_verbosity(config.verbosity)
        self._context = StreamContext(
            engine, config, self._emitter, self.state, checked_framing(config), asker
        )
        self._unread: asyncio.Queue[pb.WatchResponse | Exception | None] = asyncio.Queue()
        self._room = threading.Semaphore(MAX_UNREAD_EVENTS)
        self._inbox: queue.SimpleQueue[pb.WatchRequest | Exception | None] = queue.SimpleQueue()
        self._may_read = asyncio.Event()
        self._reading = asyncio.create_task(self._read(requests))
        self._ended = False
        self._reason: Exception | None = None

    async def responses(self) -> AsyncIterator[pb.WatchResponse]:
        run = copy_context().run  # So that the thread's log lines name the stream.
        threading.Thread(target=run, args=[self._run], name="stream", daemon=True).start()
        seq, regular = "", self._config.heartbeat_seconds
        due = self._loop.time() + HEARTBEAT_SECONDS
        while True:
            try:
                async with asyncio.timeout_at(due):
                    item = await self._unread.get()
            except TimeoutError:
                yield self._emitter.heartbeat(seq)
                due = self._loop.time() + (regular or HEARTBEAT_SECONDS)
                continue
            if item is None:
                return
            if isinstance(item, Exception):
                raise item
            if not self._emitter.live:
                self._room.release()
            yield item
            if not (regular and seq):
                due = self._loop.time() + (regular or HEARTBEAT_SECONDS)
            seq = item.seq

    def stop(self, reason: Exception) -> None:
        """Reads no more. The open events are closed, and then `responses` raises the reason."""
        self._reason = reason
        self._inbox.put(reason)

    def close(self) -> None:
        """Stops the pipeline, wherever it waits."""
        self._ended = True
        self._room.release()
        self._reading.cancel()
        self._inbox.put(None)

    def _run(self) -> None:
        outcome = None
        try:
            stream = Stream(self._context)
            with closing(self._frames(stream)) as frames:
                stream.run(frames)
        except Exception as error:
            outcome = error
        self._memory.release(self)
        with suppress(RuntimeError):  # The loop has closed.
            self._loop.call_soon_threadsafe(self._unread.put_nowait, outcome)

    def _frames(self, stream: Stream) -> Generator[TimedFrame, None, None]:
        damaged = self._engine.metrics.drops.labels("damaged_packet")
        decoder = MediaDecoder(
            self._emitter.live, damaged.inc, self._hardware, may_decode=self._may_decode
        )
        for frame in decoded_frames(self._config, self._pull(stream), decoder):
            self._require_wanted()
            yield frame

    def _may_decode(self, pixels: int) -> bool:
        if not self._emitter.live:
            self._memory.reserve(self, pixels, self._require_wanted)
        return not self.state.video.paused or pixels <= MAX_PAUSED_PIXELS

    def _require_wanted(self) -> None:
        self._require_open()
        if self._reason:
            raise self._reason

    def _pull(self, stream: Stream) -> Iterator[pb.WatchRequest]:
        while True:
            item = self._inbox.get()
            self._require_open()
            if item is None:
                return
            if isinstance(item, Exception):
                raise item
            if not self._may_read.is_set():  # Waking the loop costs more than decoding a packet.
                self._loop.call_soon_threadsafe(self._may_read.set)
            if item.HasField("ask"):
                stream.ask(item.ask)
            elif item.HasField("verbosity"):
                self._emitter.verbosity = checked_verbosity(item.verbosity)
            else:
                if item.packet.HasField("audio"):
                    self.state.sound.own_voice = item.packet.own_voice
                yield item

    async def _read(self, requests: AsyncIterator[pb.WatchRequest]) -> None:
        try:
            async for request in requests:
                if self._inbox.qsize() >= READ_AHEAD - 1:
                    self._may_read.clear()  # Before the put, so that its taker is sure to see it.
                self._inbox.put(request)
                await self._may_read.wait()
        except Exception as error:
            self._inbox.put(error)
        self._inbox.put(None)

    def _send(self, response: pb.WatchResponse, _: object) -> None:
        self._require_open()
        if not self._emitter.live:
            self._room.acquire()
        self._loop.call_soon_threadsafe(self._enqueue, response)

    def _enqueue(self, response: pb.WatchResponse) -> None:
        if self._emitter.live and self._unread.qsize() >= MAX_UNREAD_EVENTS:
            waiting = [self._unread.get_nowait() for _ in range(self._unread.qsize())]
            waiting.remove(min(waiting, key=_is_danger))
            for each in waiting:
                self._unread.put_nowait(each)
            self._engine.metrics.drops.labels("unread_event").inc()
        self._unread.put_nowait(response)

    def _require_open(self) -> None:
        if self._ended:
            raise CancelledError
