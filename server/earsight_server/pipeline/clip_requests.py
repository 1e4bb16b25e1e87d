"""Asks a small captioner about each event: from its latest step, and at the end from them all."""

import math
from collections.abc import Sequence
from concurrent.futures import Future
from operator import attrgetter

import numpy as np

from .clips import clip_inputs, steps_of
from .engine import Engine
from .features import Observation, visual_roles
from .proposals import Backward
from .soundtrack import Soundtrack, audio_vector
from .timeline import WINDOW, Closed, Opened

# A longer event is described from its end.
REMEMBERED_SECONDS = 120
REMEMBERED_VIEWS = 64  # Or four for each frame that the captioner reads. Each may hold a picture.


def _span(seen: Sequence[Observation], start: float, end: float) -> range:
    return steps_of(seen, start, end, attrgetter("time"))


class ClipRequests:
    def __init__(
        self,
        engine: Engine,
        captioner: str,
        live: bool,
        backward: Backward,
        soundtrack: Soundtrack | None,
        offline: bool,
    ) -> None:
        """Offline, events come when all is seen, so nothing is forgotten."""
        writer, self._stage = engine.writers[captioner], engine.clip_captions[captioner]
        self._model, self._blank, self._live = writer.model, writer.blank, live
        self._backward, self._soundtrack, self._offline = backward, soundtrack, offline
        self._seen: list[Observation] = []
        self._views = 0
        self.picture = None  # No one frame is captioned.
        self._proposed_from: list[Observation] = []
        self._ahead: list[np.ndarray] = []
        self._opening: Future[str] | None = None

    @property
    def latest(self) -> float:
        return self._seen[-1].time if self._seen else -math.inf

    def remember(self, seen: Observation) -> None:
        """Takes a usable step of the captioner's features."""
        steps, most = self._seen, max(REMEMBERED_VIEWS, 4 * self._model.frames)
        if seen.time > self.latest:
            self._views += not steps or seen.look is not steps[-1].look
            steps.append(seen)
        while self._is_old(steps) or (self._views > most and not self._offline):
            self._views -= steps.pop(0).look is not steps[0].look

    def remember_context(self, seen: Observation, ahead: np.ndarray) -> None:
        """Takes a usable step of the proposer's features, and the forward pass's state there."""
        self._proposed_from.append(seen)
        self._ahead.append(ahead)
        while self._is_old(self._proposed_from):
            del self._proposed_from[0], self._ahead[0]

    def opening(self, event: Opened) -> Future[str]:
        steps = range(len(self._seen))[-1:]
        steps = _span(self._seen, event.start, event.now) if self._offline else steps
        self._opening = self._request(steps, event.start, event.now)
        return self._opening

    def revision(self, event: Closed) -> Future[str] | None:
        if event.retracted or self._offline:
            return None
        return self._request(_span(self._seen, event.start, event.end), event.start, event.end)

    def withdraw(self) -> None:
        """Revisions are too quick to be worth it."""
        if self._opening:
            self._opening.cancel()

    def _is_old(self, steps: Sequence[Observation]) -> bool:
        return not self._offline and steps[-1].time - steps[0].time > REMEMBERED_SECONDS

    def _request(self, steps: range, start: float, end: float) -> Future[str]:
        roles, frames = visual_roles(self._model.features), self._model.frames
        inputs = clip_inputs(lambda role, at: self._seen[at].features(role), roles, steps, frames)
        if "audio" in self._blank:
            patches = self._soundtrack.patches.copy() if self._soundtrack else ()
            inputs["audio"] = audio_vector(patches, start, end, len(self._blank["audio"]))
        span = _span(self._proposed_from, start, end)
        for name, at in (("first", span[0]), ("last", span[-1])):
            inputs[f"ahead_{name}"] = self._ahead[at]
            if f"back_{name}" in self._blank:
                window = self._proposed_from[at : at + WINDOW]
                inputs[f"back_{name}"] = self._backward(window)[0].state
        return self._stage.submit(inputs, self._live)
