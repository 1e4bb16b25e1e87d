"""Has the timeline's events captioned, without holding a live stream's video up."""

from collections.abc import Iterable
from concurrent.futures import CancelledError
from functools import partial

from earsight_protos.earsight_pb2 import Status
from earsight_server.events.emitter import Emitter
from earsight_server.metrics import Metrics
from earsight_server.pipeline.worker import Worker

from .captioners.captioner import Captioner, Draft
from .repeats import RepeatMerger
from .timeline import Closed, Opened

# Far more than gathers behind one caption. Dropping a closing would leave its event open.
MAX_WAITING = 4096


class CaptionQueue:
    def __init__(self, captioner: Captioner, emitter: Emitter, metrics: Metrics) -> None:
        self._captioner, self._emitter = captioner, emitter
        self._count_stale = metrics.drops.labels("stale_caption").inc
        self._worker = Worker(emitter.live, MAX_WAITING, self._count_stale)
        self._repeats = RepeatMerger(emitter.new_id)
        self._stand_ins: dict[int, str] = {}  # Who wrote each open caption, by its id.

    def add(self, changes: Iterable[Opened | Closed]) -> None:
        self._worker.check()
        for change in changes:
            if isinstance(change, Opened):
                self._captioner.withdraw()  # The view has moved on from whatever is still waiting.
                self._worker.add(partial(self._open, change, self._captioner.caption(change)))
            else:
                self._worker.add(partial(self._close, change, self._captioner.revise(change)))

    def report(self, status: Status) -> None:
        """Queued with the captions, so that "too dark" is not followed by an older view."""
        self._captioner.withdraw()
        self._worker.add(partial(self._emitter.emit, status))

    def drain(self) -> None:
        self._worker.drain()

    def abandon(self) -> None:
        self._captioner.withdraw()
        self._worker.abandon()

    def _text(self, draft: Draft | None) -> str | None:
        try:
            return draft.wait(draft.text) if draft else None
        except CancelledError:
            self._count_stale()
            return None

    def _open(self, event: Opened, draft: Draft) -> None:
        if text := self._text(draft):
            for caption in self._repeats.opened(event, text):
                caption.captioner = self._stand_ins[caption.id] = draft.stand_in
                self._emitter.emit(caption, draft.picture)
                self._emitter.observe_lag("caption", event.start)

    def _close(self, event: Closed, revision: Draft | None) -> None:
        revised = self._text(revision)
        for caption in self._repeats.closed(event, revised):
            used, stand_in = (
                revision if caption.text == revised else None,
                self._stand_ins.pop(caption.id),
            )
            caption.captioner = used.stand_in if used else stand_in
            self._emitter.emit(caption, used.picture if used else None)
