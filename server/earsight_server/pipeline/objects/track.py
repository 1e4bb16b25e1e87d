"""One stream's objects: frames in, arrivals and departures out."""

import math
from collections.abc import Callable
from functools import partial

import av

from earsight_protos.bundle_pb2 import Manifest
from earsight_server.errors import BadInput
from earsight_server.media.decode import TimedFrame
from earsight_server.media.picture import Picture
from earsight_server.pipeline.grounding.evidence import WITNESS_ROLES, Evidence
from earsight_server.pipeline.track import StreamContext
from earsight_server.pipeline.worker import Worker
from earsight_server.runtime.bundle import has_role

from .events import ObjectEvents
from .foreground import SIZE
from .labels import chosen_labels
from .tracker import Tracker

NO_DETECTOR = "the server's bundle cannot find objects: run `earsight export --upgrade`"
MAX_WAITING_STEPS = 3  # On a live stream, older ones are dropped.


def finds_objects(manifest: Manifest) -> bool:
    return all(has_role(manifest, role) for role in WITNESS_ROLES)


class ObjectTrack:
    """`on_change` gets a time from which the view shows an arrival or a departure."""

    def __init__(self, context: StreamContext, on_change: Callable[[float], None]) -> None:
        if not finds_objects(context.engine.manifest):
            raise BadInput(NO_DETECTOR)
        self._context, self._on_change, self._tuning = context, on_change, context.tuning.objects
        self._labels = chosen_labels(context.config.objects.labels)
        self._in_view = context.state.objects
        self._tracker = self._next_tracker()
        self._events = ObjectEvents(
            self._labels, context.zones, context.emitter.new_id, self._tuning
        )
        count_drop = context.engine.metrics.drops.labels("stale_object_step").inc
        self._worker = Worker(context.live, MAX_WAITING_STEPS, count_drop)
        self._slot, self._paused, self._last_id = -1, False, 0

    def add(self, timed: TimedFrame) -> None:
        if isinstance(timed.frame, av.AudioFrame):
            return
        was_paused, self._paused = self._paused, self._context.state.video.paused
        if self._paused and not was_paused:
            self._worker.add(self._close_events)
        slot = math.floor(timed.time / self._tuning.step_seconds)
        # The video track's own, since one frame must not be scaled on two threads at once.
        picture = self._context.state.picture.get()
        if picture and not self._paused and slot > self._slot:
            self._slot = slot
            self._worker.add(partial(self._step, timed.time, picture))

    def finish(self) -> None:
        self._worker.drain()
        self._close_events()

    def abandon(self) -> None:
        self._worker.abandon()

    def _step(self, time: float, picture: Picture) -> None:
        context, thumbnail = self._context, picture.rgb(SIZE)
        if thumbnail.max() < context.tuning.view.dark_below:
            return  # A parked car has not left because the light is out.
        witnesses = Evidence(context.engine, picture, context.priority, context.state.usage.charge)
        self._tracker.add(time, thumbnail, witnesses)
        events = list(self._events.update(time, self._tracker.objects))
        self._in_view.open = self._events.open
        for event in events:
            context.emitter.emit(event, None if event.final else picture)
            if event.final:
                self._on_change(event.end + self._tuning.follow_seconds)
            elif event.id > self._last_id:
                self._last_id = event.id
                self._on_change(time)
        context.emitter.observe_lag("objects", time)

    def _close_events(self) -> None:
        self._tracker = self._next_tracker()
        for event in self._events.update(math.inf, []):
            self._context.emitter.emit(event)

    def _next_tracker(self) -> Tracker:
        tracker = Tracker(self._labels, self._tuning, self._in_view.tracker)
        self._in_view.tracker, self._in_view.open = tracker, ()
        return tracker
