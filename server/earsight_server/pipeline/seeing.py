"""One stream's video: frames in, captions and statuses out."""

import math
from dataclasses import replace
from functools import partial
from heapq import merge
from operator import itemgetter

from earsight_protos.bundle_pb2 import ClipCaptioner, Features
from earsight_protos.earsight_pb2 import VERBOSITY_BRIEF, VERBOSITY_QUIET
from earsight_protos.statuses import status

from .album import Photo
from .captioning import Captioning
from .clip_requests import ClipRequests
from .engine import Engine
from .features import FeatureTrack, Observation, proposer_features, visual_roles
from .frame_requests import FrameRequests
from .lane import Lane
from .outlet import Outlet
from .overlapping import Overlapping
from .picture import Picture
from .proposals import Reader, read_backward
from .soundtrack import Soundtrack
from .steps import STEP_SECONDS, Step, StepSampler
from .timeline import MIN_GAP_SECONDS, Opened, Timeline
from .view import CLEAR, Condition

MAX_WAITING_STEPS = 4
BRIEF_GAP_SECONDS = 15.0


def _covers(features: Features, wanted: Features) -> bool:
    return all(
        features.step == wanted.step and getattr(features, role) == getattr(wanted, role)
        for role in visual_roles(wanted)
    )


class Seeing:
    def __init__(
        self,
        engine: Engine,
        captioner: str,
        overlapping: bool,
        soundtrack: Soundtrack | None,
        outlet: Outlet,
    ) -> None:
        writer, live = engine.writers.get(captioner), outlet.live
        model = writer.model if writer else ClipCaptioner()
        proposer = model.proposer if model.HasField("proposer") else engine.manifest.proposer
        features = proposer_features(engine.manifest, model)
        charge = outlet.present.charge
        call = {graph: stage.caller(live, charge) for graph, stage in engine.stages.items()}
        shape = engine.blanks[proposer.forward_graph]["state"].shape
        backward = partial(read_backward, call[proposer.backward_graph], shape)
        self._outlet, self._condition, self._end = outlet, Condition(), 0.0
        self._sampler, self._features = StepSampler.of(features), FeatureTrack(features, call)
        self._forward = Reader(call[proposer.forward_graph], shape)
        self._timeline = (Overlapping if overlapping else Timeline)(
            proposer, self._forward, backward
        )
        self._requests = (
            ClipRequests(engine, captioner, live, backward, soundtrack, overlapping)
            if writer
            else FrameRequests(engine, captioner, live, charge)
        )
        self._captioning = Captioning(self._requests, outlet, engine.metrics)

        # A captioner that was trained on other features than the proposer's gets its own.
        self._own_sampler: StepSampler | None = None
        self._own_features = FeatureTrack(model.features, call, lazy=not overlapping)
        depth = MAX_WAITING_STEPS
        if not _covers(features, model.features):
            self._own_sampler = StepSampler.of(model.features)
            depth += math.ceil(MAX_WAITING_STEPS * STEP_SECONDS / model.features.step)
        self._lane = Lane(live, depth, engine.metrics.drops.labels("stale_step").inc)

    def add(self, time: float, duration: float, picture: Picture) -> None:
        self._end = round(time + duration, 3)
        own = self._own_sampler.add(time, picture) if self._own_sampler else ()
        steps = self._sampler.add(time, picture)
        tasks = merge(
            ((step.time, partial(self._step_own, step)) for step in own),
            ((step.time, partial(self._step, step)) for step in steps),
            key=itemgetter(0),
        )
        for _, task in tasks:
            self._lane.add(task)

    def pause(self, time: float) -> None:
        """Closes what is open. The next picture begins afresh."""
        for sampler in filter(None, (self._sampler, self._own_sampler)):
            sampler.restart()
        self._lane.add(lambda: self._captioning.add(self._timeline.finish(time)))

    def finish(self) -> None:
        self._lane.drain()
        self._captioning.add(self._timeline.finish(self._end))
        self._report(self._condition.finish())
        self._captioning.drain()

    def abandon(self) -> None:
        self._lane.abandon()
        self._captioning.abandon()

    def _step(self, step: Step) -> None:
        self._report(self._condition.add(step.time, step.view.condition, step.view.barely))
        verbosity = self._outlet.verbosity
        if isinstance(self._timeline, Timeline):
            self._timeline.gap = (
                BRIEF_GAP_SECONDS if verbosity == VERBOSITY_BRIEF else MIN_GAP_SECONDS
            )
        if verbosity == VERBOSITY_QUIET:
            self._captioning.add(self._timeline.finish(step.time))
        elif self._condition.usable and (seen := self._features.add(step)):
            changes = self._timeline.add(seen)
            if seen.usable:
                self._keep(seen, step, [each for each in changes if isinstance(each, Opened)])
            self._captioning.add(changes)
        self._outlet.observe_lag("video", step.time)

    def _keep(self, seen: Observation, step: Step, opened: list[Opened]) -> None:
        requests = self._requests
        if isinstance(requests, FrameRequests):
            requests.album.add(Photo(seen, step.view, step.picture))
            return
        requests.remember_context(seen, self._forward.state)
        if not self._own_sampler:
            requests.remember(seen)
        elif requests.latest < (opened[0].start if opened else 0):
            # Its own steps are too slow to have seen this event yet.
            self._step_own(replace(step, clip=self._own_sampler.clip))

    def _step_own(self, step: Step) -> None:
        seen = self._own_features.add(step)
        if seen and seen.usable and isinstance(self._requests, ClipRequests):
            self._requests.remember(seen)

    def _report(self, change: tuple[float, str] | None) -> None:
        if change:
            start, code = change
            if code != CLEAR:
                self._captioning.add(self._timeline.finish(start))
            self._captioning.report(status(code, start))
