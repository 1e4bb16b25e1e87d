"""Asks the VLM about one frame of each event."""

from collections import deque
from concurrent.futures import Future

import numpy as np

from earsight_server.inference.features import Observation, proposer_features
from earsight_server.inference.vlm.model import CaptionRequest
from earsight_server.inference.vlm.shared import SharedVlm
from earsight_server.pipeline.track import StreamContext
from earsight_server.pipeline.video.steps import Step
from earsight_server.pipeline.video.timeline import Closed, Opened
from earsight_server.pipeline.view import View
from earsight_server.runtime.scheduler import Priority

from .captioner import Captioner, Draft
from .keyframes import Keyframe, Keyframes


class KeyframeCaptioner(Captioner):
    def __init__(self, name: str, context: StreamContext) -> None:
        manifest, shared = context.engine.manifest, context.engine.model(SharedVlm)
        self.proposer, self.features = manifest.proposer, proposer_features(manifest)
        self._model, self._runner, self._context = shared.captioners[name], shared.runner, context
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
        return self._draft(keyframe, self._context.priority)

    def revise(self, event: Closed) -> Draft | None:
        told = self._told.pop(event.key)
        if event.retracted:
            return None
        keyframe = self._keyframes.better_than(told, event.start, event.end)
        self._keyframes.forget(before=event.end)
        # Someone is waiting for every opening, and nobody for a revision.
        return self._draft(keyframe, Priority.BACKGROUND) if keyframe else None

    def withdraw(self) -> None:
        for request in self._requests:
            request.cancel()
        self._requests = []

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
