"""One stream's video: frames in, captions and statuses out."""

from functools import partial

import av

from earsight_protos.earsight_pb2 import Status

from .album import Photo
from .captioning import Captioning
from .engine import Engine
from .features import FeatureTrack
from .lane import Lane
from .outlet import Outlet
from .picture import Picture
from .proposals import Reader, read_backward
from .steps import Step, StepSampler
from .timeline import Timeline
from .view import CLEAR, STATUS_TEXTS, Condition

MAX_WAITING_STEPS = 4


class Seeing:
    def __init__(self, engine: Engine, captioner: str, outlet: Outlet) -> None:
        manifest, shape = engine.manifest, engine.blanks["forward"]["state"].shape
        call = {name: stage.caller(outlet.live) for name, stage in engine.stages.items()}
        frames_per_step = manifest.motion.frames_per_step
        self._outlet = outlet
        self._sampler = StepSampler(manifest.motion.size, frames_per_step)
        self._condition = Condition()
        self._features = FeatureTrack(
            call["appearance"], manifest.appearance.size, call["motion"], frames_per_step
        )
        self._timeline = Timeline(
            manifest.proposer,
            Reader(call["forward"], shape),
            partial(read_backward, call["backward"], shape),
        )
        self._captioning = Captioning(engine, captioner, outlet)
        count_stale = engine.metrics.drops.labels("stale_step").inc
        self._lane = Lane(outlet.live, MAX_WAITING_STEPS, count_stale)
        self._end = 0.0

    def add(self, time: float, duration: float, frame: av.VideoFrame) -> None:
        self._end = round(time + duration, 3)
        for step in self._sampler.add(time, Picture(frame)):
            self._lane.add(partial(self._step, step))

    def finish(self) -> None:
        self._lane.drain()
        self._captioning.add(self._timeline.finish(self._end))
        self._report(self._condition.finish())
        self._captioning.drain()

    def abandon(self) -> None:
        self._lane.abandon()
        self._captioning.abandon()

    def _step(self, step: Step) -> None:
        self._report(self._condition.add(step.time, step.view.condition))
        if self._condition.usable and (seen := self._features.add(step)):
            if seen.usable:
                self._captioning.album.add(Photo(seen, step.view, step.picture))
            self._captioning.add(self._timeline.add(seen))
        self._outlet.observe_lag("video", step.time)

    def _report(self, change: tuple[float, str] | None) -> None:
        if change:
            start, code = change
            if code != CLEAR:
                self._captioning.add(self._timeline.finish(start))
            self._captioning.report(Status(start=start, code=code, text=STATUS_TEXTS[code]))
