"""One stream's video: frames in, captions and statuses out."""

import math
from collections.abc import Iterable
from functools import partial
from heapq import merge
from operator import itemgetter

import av

from earsight_protos import earsight_pb2 as pb
from earsight_protos.statuses import Code, status
from earsight_server.inference.features import STEP_SECONDS, FeatureNetworks
from earsight_server.inference.proposer import Proposers
from earsight_server.media.decode import TimedFrame
from earsight_server.media.picture import Picture
from earsight_server.pipeline.track import StreamContext
from earsight_server.pipeline.view import CLEAR, ViewMonitor
from earsight_server.pipeline.worker import Task, Worker

from .caption_queue import CaptionQueue
from .captioners.captioner import Captioner
from .features import FeatureExtractor
from .overlapping import Overlapping
from .steps import MAX_WAITING_SECONDS, Step, StepSampler
from .timeline import EventFinder, Opened, Timeline


class VideoTrack:
    """The decoding thread samples the frames into steps, and the worker finds events in them."""

    def __init__(self, context: StreamContext, captioner: Captioner) -> None:
        engine, tuning = context.engine, context.tuning
        self._context, self._emitter, self._captioner = context, context.emitter, captioner
        self._monitor = ViewMonitor(tuning.view)
        self._sampler = StepSampler.of(captioner.features, tuning.view)
        graphs = engine.model(FeatureNetworks).callers(context.priority, context.state.usage.charge)
        self._features = FeatureExtractor(captioner.features, graphs, tuning=tuning)
        self._forward, backward = engine.model(Proposers).passes(
            captioner.proposer, context.priority
        )
        self._finder: EventFinder = (
            Overlapping(captioner.proposer, self._forward, backward)
            if context.config.overlapping
            else Timeline(captioner.proposer, self._forward, backward, tuning.timeline)
        )
        self._captions = CaptionQueue(captioner, self._emitter, engine.metrics)
        depth = round(MAX_WAITING_SECONDS / STEP_SECONDS) + captioner.own_backlog
        self._worker = Worker(context.live, depth, engine.metrics.drops.labels("stale_step").inc)
        self._end, self._paused = 0.0, False
        self._cued = -math.inf  # Written by the objects' worker.

    def cue(self, time: float) -> None:
        """Asks for a caption of the view as it is from then on, since something came or went."""
        self._cued = max(self._cued, time)

    def add(self, timed: TimedFrame) -> None:
        if isinstance(timed.frame, av.AudioFrame):
            return
        picture = Picture(timed.frame, self._context.framing) if timed.frame else None
        self._context.state.picture.show(picture)
        if self._paused != self._context.state.video.paused:
            self._switch(timed.time)
        if picture and not self._paused:
            self._end = round(timed.time + timed.duration, 3)
            own = self._captioner.own_tasks(timed.time, picture)
            steps = self._sampler.add(timed.time, picture)
            tasks: Iterable[tuple[float, Task]] = (
                (step.time, partial(self._step, step)) for step in steps
            )
            for _, task in merge(own, tasks, key=itemgetter(0)):
                self._worker.add(task)

    def finish(self) -> None:
        self._worker.drain()
        self._close_events(self._end)
        self._report(self._monitor.finish())
        self._captions.drain()

    def abandon(self) -> None:
        self._worker.abandon()
        self._captions.abandon()

    def _switch(self, time: float) -> None:
        """A pause closes what is open, and the picture after it begins afresh."""
        self._paused = not self._paused
        if self._paused:
            self._sampler.restart()
            self._captioner.restart()
            self._worker.add(partial(self._close_events, time))
        self._emitter.emit(status(Code.VIDEO_PAUSED if self._paused else Code.VIDEO_RESUMED, time))

    def _step(self, step: Step) -> None:
        self._report(self._monitor.add(step.time, step.view.condition, step.view.barely))
        verbosity, tuning = self._emitter.verbosity, self._context.tuning.timeline
        is_brief = verbosity == pb.VERBOSITY_BRIEF
        self._finder.gap = tuning.brief_gap_seconds if is_brief else tuning.min_gap_seconds
        self._finder.cued = self._cued
        if verbosity == pb.VERBOSITY_QUIET:
            self._close_events(step.time)
        elif self._monitor.usable and (seen := self._features.add(step)):
            changes = self._finder.add(seen)
            if seen.usable:
                opened = next((each for each in changes if isinstance(each, Opened)), None)
                self._captioner.observe(step, seen, self._forward.state, opened)
            self._captions.add(changes)
        self._emitter.observe_lag("video", step.time)

    def _close_events(self, end: float) -> None:
        self._captions.add(self._finder.finish(end))

    def _report(self, change: tuple[float, str] | None) -> None:
        if change:
            start, code = change
            if code != CLEAR:
                self._close_events(start)
            self._captions.report(status(code, start))
