"""Asks the VLM about one frame of each event, or a stand-in while the VLM is behind."""

from collections import deque
from concurrent.futures import Future

import numpy as np

from earsight_server.inference.features import Observation, proposer_features
from earsight_server.inference.small_captioners.stand_in import StandIn
from earsight_server.inference.vlm.model import CaptionRequest
from earsight_server.inference.vlm.shared import SharedVlm
from earsight_server.pipeline.track import StreamContext
from earsight_server.pipeline.video.steps import Step
from earsight_server.pipeline.video.timeline import Closed, Opened
from earsight_server.pipeline.view import View
from earsight_server.runtime.scheduler import Priority

from .captioner import Captioner, Draft
from .keyframes import Keyframe, Keyframes

PATIENCE_SECONDS = 1.2  # Of waiting for the VLM. One answer that is in progress is waited for.


class KeyframeCaptioner(Captioner):
    def __init__(self, name: str, context: StreamContext, stand_in: StandIn | None) -> None:
        manifest, shared = context.engine.manifest, context.engine.model(SharedVlm)
        self.proposer, self.features = manifest.proposer, proposer_features(manifest)
        self._model, self._runner, self._context = shared.captioners[name], shared.runner, context
        self._stand_in = stand_in
        tuning = context.tuning.captions
        self._keyframes = Keyframes(tuning)
        self._told: dict[int, Observation] = {}
        self._requests: list[Future[str]] = []
        self._asked: deque[tuple[View, Future[str]]] = deque(maxlen=tuning.cached_captions)

    def observe(
        self, step: Step, seen: Observation, state: np.ndarray, opened: Opened | None
    ) -> None:
        self._keyframes.add(Keyframe(seen, step.view, step.picture))

    def caption(self, event: Opened) -> Draft:
        keyframe = self._keyframes.freshest(event.start)
        self._told[event.key] = keyframe.seen
        if (stand_in := self._stand_in) and self._is_behind and not self._earlier(keyframe.view):
            text = stand_in.submit(keyframe.picture, self._context.state.usage.charge)
            self._requests.append(text)
            return Draft(text, keyframe.picture, stand_in=stand_in.name)
        return self._draft(keyframe, self._context.priority)

    def revise(self, event: Closed) -> Draft | None:
        told = self._told.pop(event.key)
        if event.retracted:
            return None
        keyframe = self._keyframes.better_than(told, event.start, event.end)
        self._keyframes.forget(before=event.end)
        # Someone is waiting for every opening, and nobody for a revision.
        if not keyframe or (self._stand_in and self._is_behind):
            return None
        return self._draft(keyframe, Priority.BACKGROUND)

    def withdraw(self) -> None:
        for request in self._requests:
            request.cancel()
        self._requests = []

    @property
    def _is_behind(self) -> bool:
        return self._runner.backlog > self._runner.cost + PATIENCE_SECONDS

    def _draft(self, keyframe: Keyframe, priority: Priority) -> Draft:
        if not (text := self._earlier(keyframe.view)):
            pixels = keyframe.picture.rgb(self._model.size)
            text = self._runner.submit(
                CaptionRequest(self._model, pixels, self._context.tuning.wording), priority
            )
            self._context.state.usage.charge(self._runner.cost)
            self._asked.append((keyframe.view, text))
            self._requests.append(text)
        return Draft(text, keyframe.picture)

    def _earlier(self, view: View) -> Future[str] | None:
        """A view that has come back, as an empty room does, gets the caption that it had. So does
        one in which only the light has changed."""
        asked = [(old, text) for old, text in reversed(self._asked) if not text.cancelled()]
        same = (text for old, text in asked if not view.differs_from(old))
        relit = (text for old, text in asked if view.is_relit(old))
        return next(same, None) or next(relit, None)
