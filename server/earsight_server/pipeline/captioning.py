"""Has the timeline's events captioned, without holding a live stream's video up."""

from collections import deque
from collections.abc import Iterable
from concurrent.futures import CancelledError, Future
from functools import partial

from earsight_protos.earsight_pb2 import Status

from .album import Album, Photo
from .engine import Engine
from .features import Observation
from .lane import Lane
from .narration import Narration
from .outlet import Outlet
from .timeline import Closed, Opened
from .view import CHANGED_ABOVE, View
from .vlm import Request

# Far more than gathers behind one caption. Dropping a closing would leave its event open.
MAX_WAITING = 4096
REMEMBERED_VIEWS = 16


class Captioning:
    def __init__(self, engine: Engine, captioner: str, outlet: Outlet) -> None:
        self.album = Album()
        self._outlet = outlet
        self._model, self._stage = engine.captioners[captioner], engine.captions
        self._count_stale = engine.metrics.drops.labels("stale_caption").inc
        self._lane = Lane(outlet.live, MAX_WAITING, self._count_stale)
        self._narration = Narration(outlet.new_id)
        self._told: dict[int, Observation] = {}
        self._requests: list[Future[str]] = []
        self._asked: deque[tuple[View, Future[str]]] = deque(maxlen=REMEMBERED_VIEWS)

    def add(self, changes: Iterable[Opened | Closed]) -> None:
        self._lane.check()
        for change in changes:
            if isinstance(change, Opened):
                self._withdraw()  # The view has moved on from whatever is still waiting.
                photo = self.album.freshest(change.start)
                self._told[change.key] = photo.seen
                self._lane.add(partial(self._open, change, self._request(photo)))
            else:
                self._lane.add(partial(self._close, change, self._revision(change)))

    def report(self, status: Status) -> None:
        """Queued with the captions, so that "too dark" is not followed by an older view."""
        self._withdraw()
        self._lane.add(partial(self._outlet.emit, status))

    def drain(self) -> None:
        self._lane.drain()

    def abandon(self) -> None:
        self._withdraw()
        self._lane.abandon()

    def _revision(self, event: Closed) -> Future[str] | None:
        told = self._told.pop(event.key)
        if event.retracted:
            return None
        photo = self.album.better_than(told, event.start, event.end)
        self.album.forget(before=event.end)
        # Someone is waiting for every opening, and nobody for a revision.
        return self._request(photo, urgent=False) if photo else None

    def _request(self, photo: Photo, urgent: bool = True) -> Future[str]:
        """A view that has come back, as an empty room does, gets the caption that it had."""
        for view, request in reversed(self._asked):
            if not request.cancelled() and photo.view.change_from(view) <= CHANGED_ABOVE:
                return request
        pixels = photo.picture.rgb(self._model.size)
        request = self._stage.submit(Request(self._model, pixels), urgent and self._outlet.live)
        self._asked.append((photo.view, request))
        self._requests.append(request)
        return request

    def _withdraw(self) -> None:
        for request in self._requests:
            request.cancel()
        self._requests = []

    def _text(self, request: Future[str] | None) -> str | None:
        try:
            return request.result() if request else None
        except CancelledError:
            self._count_stale()
            return None

    def _open(self, event: Opened, request: Future[str]) -> None:
        if text := self._text(request):
            for caption in self._narration.opened(event, text):
                self._outlet.emit(caption)
                self._outlet.observe_lag("caption", event.start)

    def _close(self, event: Closed, revision: Future[str] | None) -> None:
        for caption in self._narration.closed(event, self._text(revision)):
            self._outlet.emit(caption)
