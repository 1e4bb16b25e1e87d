"""Has the timeline's events captioned, without holding a live stream's video up."""

from collections.abc import Iterable
from concurrent.futures import CancelledError, Future
from functools import partial

from earsight_protos.earsight_pb2 import Status

from .clip_requests import ClipRequests
from .frame_requests import FrameRequests
from .lane import Lane
from .metrics import Metrics
from .narration import Narration
from .outlet import Outlet
from .picture import Picture
from .timeline import Closed, Opened

# Far more than gathers behind one caption. Dropping a closing would leave its event open.
MAX_WAITING = 4096


class Captioning:
    def __init__(
        self, requests: FrameRequests | ClipRequests, outlet: Outlet, metrics: Metrics
    ) -> None:
        self._requests, self._outlet = requests, outlet
        self._count_stale = metrics.drops.labels("stale_caption").inc
        self._lane = Lane(outlet.live, MAX_WAITING, self._count_stale)
        self._narration = Narration(outlet.new_id)

    def add(self, changes: Iterable[Opened | Closed]) -> None:
        self._lane.check()
        for change in changes:
            if isinstance(change, Opened):
                self._requests.withdraw()  # The view has moved on from whatever is still waiting.
                opening = self._requests.opening(change)
                self._lane.add(partial(self._open, change, opening, self._requests.picture))
            else:
                revision = self._requests.revision(change)
                picture = self._requests.picture if revision else None
                self._lane.add(partial(self._close, change, revision, picture))

    def report(self, status: Status) -> None:
        """Queued with the captions, so that "too dark" is not followed by an older view."""
        self._requests.withdraw()
        self._lane.add(partial(self._outlet.emit, status))

    def drain(self) -> None:
        self._lane.drain()

    def abandon(self) -> None:
        self._requests.withdraw()
        self._lane.abandon()

    def _text(self, request: Future[str] | None) -> str | None:
        try:
            return request.result() if request else None
        except CancelledError:
            self._count_stale()
            return None

    def _open(self, event: Opened, request: Future[str], picture: Picture | None) -> None:
        if text := self._text(request):
            for caption in self._narration.opened(event, text):
                self._outlet.emit(caption, picture)
                self._outlet.observe_lag("caption", event.start)

    def _close(self, event: Closed, revision: Future[str] | None, picture: Picture | None) -> None:
        revised = self._text(revision)
        for caption in self._narration.closed(event, revised):
            self._outlet.emit(caption, picture if caption.text == revised else None)
