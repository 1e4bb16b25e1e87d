"""Asks a small captioner about each event: from its latest step, and at the end from them all."""

import math
from collections.abc import Iterable, Sequence
from concurrent.futures import Future
from dataclasses import replace
from functools import partial
from operator import attrgetter

import numpy as np

from earsight_protos.bundle_pb2 import Features
from earsight_server.inference.features import (
    EMBEDDING,
    FeatureNetworks,
    Observation,
    proposer_features,
    visual_roles,
)
from earsight_server.inference.proposer import Proposers
from earsight_server.inference.small_captioners.inputs import clip_inputs, spaced, steps_of
from earsight_server.inference.small_captioners.model import SmallCaptioners
from earsight_server.media.picture import Picture
from earsight_server.pipeline.track import StreamContext
from earsight_server.pipeline.video.features import FeatureExtractor
from earsight_server.pipeline.video.steps import MAX_WAITING_SECONDS, Step, StepSampler
from earsight_server.pipeline.video.timeline import Closed, Opened
from earsight_server.pipeline.worker import Task

from .audio_features import AudioFeatures, audio_vector
from .captioner import Captioner, Draft


def _covers(features: Features, wanted: Features, roles: Iterable[str]) -> bool:
    return features.step == wanted.step and all(
        getattr(features, role) == getattr(wanted, role) for role in roles
    )


def _span(seen: Sequence[Observation], start: float, end: float) -> range:
    return steps_of(seen, start, end, attrgetter("time"))


class ClipFeatureCaptioner(Captioner):
    def __init__(self, name: str, context: StreamContext) -> None:
        engine, self._priority, self._tuning = context.engine, context.priority, context.tuning
        shared = engine.model(SmallCaptioners)
        self._runner, self._blank = shared.runners[name], shared.by_name[name].blank
        self._model = model = shared.by_name[name].model
        self._is_embedded = model.features.appearance.name == EMBEDDING
        if self._is_embedded:
            engine.bundle.require("image_text")
        self.proposer = model.proposer if model.HasField("proposer") else engine.manifest.proposer
        self.features = proposer_features(engine.manifest, model)
        _, self._backward = engine.model(Proposers).passes(self.proposer, self._priority)
        self._offline = context.config.overlapping  # Events come at the end, so all is kept.
        graphs = engine.model(FeatureNetworks).callers(self._priority, context.state.usage.charge)

        self._audio: AudioFeatures | None = None
        if (audio := model.features.audio).graph:
            seconds = None if self._offline else self._tuning.captions.clip_seconds
            self._audio = AudioFeatures(audio, graphs[audio.graph], seconds, context.live)
            self.tracks = [self._audio]
        # A captioner that was trained on other features than the proposer's gets its own.
        self._sampler: StepSampler | None = None
        self._extractor = FeatureExtractor(model.features, graphs, not self._offline, self._tuning)
        roles = visual_roles(model.features)
        self._shares_features = _covers(self.features, model.features, roles)
        if not _covers(self.features, model.features, set(roles) - {"appearance"}):
            self._sampler = StepSampler.of(model.features, self._tuning.view)
            self.own_backlog = math.ceil(MAX_WAITING_SECONDS / model.features.step)

        self._seen: list[Observation] = []
        self._views = 0
        self._proposed_from: list[Observation] = []
        self._ahead: list[np.ndarray] = []
        self._opening: Future[str] | None = None
        self._picture: Picture | None = None  # What the latest step's look is of.
        self._told: dict[int, tuple[Observation, Picture | None]] = {}

    def own_tasks(self, time: float, picture: Picture) -> Iterable[tuple[float, Task]]:
        steps = self._sampler.add(time, picture) if self._sampler else ()
        return ((step.time, partial(self._extract, step)) for step in steps)

    def restart(self) -> None:
        if self._sampler:
            self._sampler.restart()

    def observe(
        self, step: Step, seen: Observation, state: np.ndarray, opened: Opened | None
    ) -> None:
        self._proposed_from.append(seen)
        self._ahead.append(state)
        while self._is_old(self._proposed_from):
            del self._proposed_from[0], self._ahead[0]
        if self._shares_features:
            self._remember(seen, step.picture)
        elif not self._sampler:
            self._extract(step)
        elif self._latest < (opened.start if opened else 0):
            # Its own steps are too slow to have seen this event yet.
            self._extract(replace(step, clip=self._sampler.clip))

    def caption(self, event: Opened) -> Draft:
        if self._offline:
            seen = self._spaced(event.start, event.now, self._model.frames)
            return Draft(self._request(seen, event.start, event.now))
        self._told[event.key] = self._seen[-1], self._picture
        self._opening = self._request(self._seen[-1:], event.start, event.now)
        return Draft(self._opening, self._picture)

    def revise(self, event: Closed) -> Draft | None:
        told, picture = self._told.pop(event.key, (None, None))
        if event.retracted or not told:
            return None
        # The embedding is dear, and that of the opening's frame is at hand.
        kept = [told] * (self._is_embedded and event.start <= told.time < event.end)
        seen = kept + self._spaced(event.start, event.end, self._model.frames - len(kept))
        return Draft(self._request(seen, event.start, event.end), picture)

    def withdraw(self) -> None:
        """Revisions are too quick to be worth it."""
        if self._opening:
            self._opening.cancel()

    @property
    def _latest(self) -> float:
        return self._seen[-1].time if self._seen else -math.inf

    def _extract(self, step: Step) -> None:
        if (seen := self._extractor.add(step)) and seen.usable:
            self._remember(seen, step.picture)

    def _remember(self, seen: Observation, picture: Picture) -> None:
        steps, most = self._seen, max(self._tuning.captions.clip_views, 4 * self._model.frames)
        if seen.time > self._latest:
            if not steps or seen.look is not steps[-1].look:
                self._views, self._picture = self._views + 1, picture
            steps.append(seen)
        while self._is_old(steps) or (self._views > most and not self._offline):
            self._views -= steps.pop(0).look is not steps[0].look

    def _is_old(self, steps: Sequence[Observation]) -> bool:
        return (
            not self._offline
            and steps[-1].time - steps[0].time > self._tuning.captions.clip_seconds
        )

    def _spaced(self, start: float, end: float, most: int) -> list[Observation]:
        return [self._seen[at] for at in spaced(_span(self._seen, start, end), most)]

    def _request(self, seen: Sequence[Observation], start: float, end: float) -> Future[str]:
        roles, frames = visual_roles(self._model.features), self._model.frames
        inputs = clip_inputs(
            lambda role, at: seen[at].features(role), roles, range(len(seen)), frames
        )
        if "audio" in self._blank:
            patches = self._audio.patches.copy() if self._audio else ()
            inputs["audio"] = audio_vector(patches, start, end, len(self._blank["audio"]))
        span = _span(self._proposed_from, start, end)
        for name, at in (("first", span[0]), ("last", span[-1])):
            inputs[f"ahead_{name}"] = self._ahead[at]
            if f"back_{name}" in self._blank:
                window = self._proposed_from[at : at + self._tuning.timeline.window]
                inputs[f"back_{name}"] = self._backward(window)[0].state
        return self._runner.submit(inputs, self._priority)
