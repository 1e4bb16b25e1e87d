"""Fills a store through the server's own writing, without waiting for cameras."""

import time
from collections import Counter
from pathlib import Path

from earsight_protos import earsight_pb2 as pb
from earsight_server.events.cursors import cursor
from earsight_server.events.kinds import Event, kind_of
from earsight_server.history import database, writing
from earsight_server.history.vectors import Vector, sketch_block


class Filler:
    """An event's `start` is in seconds from `began`, which is in UTC."""

    def __init__(self, folder: Path, began: float | None = None) -> None:
        self.db, self._began = database.open_for_writing(folder), began or time.time()
        self._counts: Counter[str] = Counter()

    def add(
        self, camera: str, event: Event, view: Vector | None = None, jpeg: bytes | None = None
    ) -> str:
        self._counts[camera] += 1
        previous, seq = (cursor(7, self._counts[camera] - back) for back in (1, 0))
        response = pb.WatchResponse(stream=camera, seq=seq, **{kind_of(event).name: event})
        response.time.FromMilliseconds(round(1000 * (self._began + event.start)))
        writing.add_event(self.db, response, previous, jpeg)
        if view:
            writing.add_view(self.db, camera, seq, view)
        return seq

    def finish(self) -> None:
        while sketch_block(self.db):
            pass
        self.db.commit()
