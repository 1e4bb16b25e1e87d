"""Asks the VLM about one frame of each event."""

from collections import deque
from concurrent.futures import Future

from .album import Album, Photo
from .engine import Engine
from .features import Observation
from .picture import Picture
from .stage import Charge
from .timeline import Closed, Opened
from .view import CHANGED_ABOVE, View
from .vlm import Request

REMEMBERED_VIEWS = 16


class FrameRequests:
    def __init__(self, engine: Engine, captioner: str, live: bool, charge: Charge) -> None:
        self._charge = charge
        self.album = Album()
        self._model, self._stage, self._live = engine.captioners[captioner], engine.captions, live
        self.picture: Picture | None = None  # That of the latest request.
        self._told: dict[int, Observation] = {}
        self._requests: list[Future[str]] = []
        self._asked: deque[tuple[View, Future[str]]] = deque(maxlen=REMEMBERED_VIEWS)

    def opening(self, event: Opened) -> Future[str]:
        photo = self.album.freshest(event.start)
        self._told[event.key] = photo.seen
        return self._request(photo)

    def revision(self, event: Closed) -> Future[str] | None:
        told = self._told.pop(event.key)
        if event.retracted:
            return None
        photo = self.album.better_than(told, event.start, event.end)
        self.album.forget(before=event.end)
        # Someone is waiting for every opening, and nobody for a revision.
        return self._request(photo, urgent=False) if photo else None

    def withdraw(self) -> None:
        for request in self._requests:
            request.cancel()
        self._requests = []

    def _request(self, photo: Photo, urgent: bool = True) -> Future[str]:
        """A view that has come back, as an empty room does, gets the caption that it had. So does
        one in which only the light has changed."""
        self.picture = photo.picture
        for view, request in reversed(self._asked):
            if not request.cancelled() and photo.view.change_from(view) <= CHANGED_ABOVE:
                return request
        for view, request in reversed(self._asked):
            if not request.cancelled() and photo.view.is_relit(view):
                return request
        pixels = photo.picture.rgb(self._model.size)
        request = self._stage.submit(Request(self._model, pixels), urgent and self._live)
        self._charge(self._stage.cost)
        self._asked.append((photo.view, request))
        self._requests.append(request)
        return request
