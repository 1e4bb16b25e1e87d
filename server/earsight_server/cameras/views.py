"""Gives the pictures of a camera's captions their vectors, by which they can be searched for."""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from earsight_server.history.vectors import Vector
from earsight_server.inference.image_text import ImageText
from earsight_server.media.picture import Picture
from earsight_server.runtime.reloading import Reloader
from earsight_server.runtime.scheduler import Priority

log = logging.getLogger(__name__)
MAX_WAITING = 8  # Each holds a frame.


class ViewEmbedder:
    """It has a thread, so that no event waits. A caption's check has mostly done the work."""

    def __init__(self, reloader: Reloader) -> None:
        self._reloader, self._room = reloader, threading.Semaphore(MAX_WAITING)
        self._thread = ThreadPoolExecutor(1, "views")

    def add(self, picture: Picture, done: Callable[[Vector], None]) -> None:
        if not self._reloader.current.manifest.HasField("image_text"):
            return
        if self._room.acquire(blocking=False):
            self._thread.submit(self._embed, picture, done)
        else:
            self._reloader.current.metrics.drops.labels("unindexed_view").inc()

    def close(self) -> None:
        self._thread.shutdown(wait=False, cancel_futures=True)

    def _embed(self, picture: Picture, done: Callable[[Vector], None]) -> None:
        try:
            with self._reloader.lease() as engine:
                model = engine.model(ImageText)
                [vector] = model.see([picture.rgb(model.size)], Priority.BACKGROUND)
            done(Vector(model.source, vector))
        except Exception as error:
            log.warning("A picture could not be indexed for search: %s", error)
        finally:
            self._room.release()
