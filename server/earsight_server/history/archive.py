"""The stored events, as the event loop uses them."""

import asyncio
import logging
import sqlite3
from collections.abc import AsyncIterator, Callable, Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import Concatenate, ParamSpec, Protocol, TypeVar

import numpy as np

from earsight_protos import earsight_pb2 as pb
from earsight_protos.bundle_pb2 import Manifest
from earsight_server.config.search_tuning import SearchTuning
from earsight_server.config.store import StoreSettings
from earsight_server.errors import NotStored, Unavailable
from earsight_server.metrics import Metrics
from earsight_server.runtime.scheduler import Priority

from . import answering, database, reading, writing
from .expiry import expired_before
from .meaning import Role, read_query
from .recorder import Recorder, Write, milliseconds
from .vectors import Vector

log = logging.getLogger(__name__)
READERS = 4
PHRASES_AT_ONCE, PHRASE_SECONDS = 64, 2.0

Given = ParamSpec("Given")
Result = TypeVar("Result")


class Models(Protocol):
    """What a search needs of whatever runs the models."""

    metrics: Metrics

    @property
    def manifest(self) -> Manifest: ...

    async def embed(self, role: Role, texts: Sequence[str], priority: Priority) -> np.ndarray: ...


class Archive:
    def __init__(self, settings: StoreSettings, cameras: Collection[str], models: Models) -> None:
        self.keeps_frames = settings.frames
        self.on_fault: list[Callable[[bool], object]] = []  # Called as a fault begins and ends.
        self._settings, self._models = settings, models
        self._loop, self._tuning = asyncio.get_running_loop(), SearchTuning()
        self._readers = ThreadPoolExecutor(READERS, "history")
        self._recorder = Recorder(
            settings, cameras, models.metrics, partial(self._soon, self._told)
        )
        self._recorder.start()
        self.epoch, self.earlier = self._recorder.epoch, self._recorder.earlier

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        indexing = asyncio.create_task(self._embed_phrases())
        try:
            yield
        finally:
            indexing.cancel()
            self._readers.shutdown(wait=False, cancel_futures=True)
            await asyncio.to_thread(self._recorder.stop)

    def write(
        self, run: Callable[[sqlite3.Connection], object], done: Callable[[], object] = bool
    ) -> None:
        """It never waits. `done` is called once that is stored, which may be never."""
        self._recorder.write(Write(run, partial(self._soon, done)))

    async def read(
        self,
        run: Callable[Concatenate[sqlite3.Connection, Given], Result],
        *args: Given.args,
        **options: Given.kwargs,
    ) -> Result:
        def work() -> Result:
            with database.reading(self._settings.folder) as db:
                return run(db, *args, **options)

        if not self._recorder.is_own:
            raise NotStored("the store cannot be opened; the server's log says why")
        try:
            return await asyncio.wrap_future(self._readers.submit(work))
        except sqlite3.DatabaseError as error:
            if database.is_damage(error):
                self._recorder.found_damage(error)
            raise NotStored(f"the store cannot be read: {error}") from error

    async def answer(
        self, request: pb.HistoryRequest, may_see: Callable[[str], bool]
    ) -> pb.HistoryResponse:
        manifest, now, query = self._models.manifest, milliseconds(), None
        if request.search.strip():
            query = await read_query(request.search, manifest, self._models.embed, self._tuning)
        scope = answering.Scope(may_see, manifest, now, expired_before(now, self._settings.days))
        return await self.read(answering.answer, request, query, scope, self._tuning)

    async def _embed_phrases(self) -> None:
        while True:
            try:
                with suppress(NotStored, Unavailable):
                    while await self._embed_some():
                        pass
            except Exception:
                log.exception("Stored sentences could not be indexed by meaning")
                await asyncio.sleep(60)
            await asyncio.sleep(PHRASE_SECONDS)

    async def _embed_some(self) -> bool:
        model = self._models.manifest.sentence_encoder.source
        if not (
            model and (rows := await self.read(reading.unread_phrases, model, PHRASES_AT_ONCE))
        ):
            return False
        ids, texts = zip(*rows, strict=True)
        vectors = await self._models.embed("sentence_encoder", texts, Priority.BACKGROUND)
        meanings = [(id, Vector(model, each)) for id, each in zip(ids, vectors, strict=True)]
        stored = asyncio.Event()
        self.write(partial(writing.add_meanings, meanings=meanings), stored.set)
        with suppress(TimeoutError):
            await asyncio.wait_for(stored.wait(), 60)
        return True

    def _soon(self, call: Callable[..., object], *args: object) -> None:
        with suppress(RuntimeError):  # The loop has closed.
            self._loop.call_soon_threadsafe(call, *args)

    def _told(self, fault: str) -> None:
        for call in self.on_fault:
            call(bool(fault))
