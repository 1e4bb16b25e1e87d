"""Lets another captioner's words go out only as far as they are borne out."""

from collections.abc import Iterable
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from weakref import WeakKeyDictionary

import numpy as np

from earsight_server.errors import MissingModel
from earsight_server.inference.features import Observation
from earsight_server.media.picture import Picture
from earsight_server.pipeline.grounding.checking.check import CaptionCheck
from earsight_server.pipeline.grounding.checking.rewording import is_rewording
from earsight_server.pipeline.grounding.evidence import Evidence
from earsight_server.pipeline.grounding.lexicon import NOUN_PROMPTS
from earsight_server.pipeline.grounding.opinion import Opinion
from earsight_server.pipeline.track import StreamContext
from earsight_server.pipeline.video.steps import Step
from earsight_server.pipeline.video.timeline import Closed, Opened
from earsight_server.pipeline.worker import Task
from earsight_server.runtime.scheduler import Priority

from .captioner import Captioner, Draft


class CheckedCaptioner(Captioner):
    """A draft is checked against its picture. Overlapping events have none, and pass unchecked."""

    def __init__(self, captioner: Captioner, context: StreamContext) -> None:
        self._captioner, self._context = captioner, context
        self.proposer, self.features = captioner.proposer, captioner.features
        self.tracks, self.own_backlog = captioner.tracks, captioner.own_backlog
        self._openings: dict[int, tuple[Picture, Evidence]] = {}
        # A view that comes back is given the same draft, and so the same words at no cost.
        self._checked: WeakKeyDictionary[Future[str], str] = WeakKeyDictionary()
        self._last: tuple[str, Opinion] | None = None

    def observe(
        self, step: Step, seen: Observation, state: np.ndarray, opened: Opened | None
    ) -> None:
        self._captioner.observe(step, seen, state, opened)

    def caption(self, event: Opened) -> Draft:
        draft = self._captioner.caption(event)
        if not draft.picture:
            return draft
        evidence = self._evidence(draft.picture, self._context.priority)
        self._openings[event.key] = draft.picture, evidence
        return draft._replace(wait=partial(self._wait_for_opening, evidence))

    def revise(self, event: Closed) -> Draft | None:
        opening, evidence = self._openings.pop(event.key, (None, None))
        if not ((draft := self._captioner.revise(event)) and draft.picture):
            return draft
        if not evidence or draft.picture is not opening:
            evidence = self._evidence(draft.picture, Priority.BACKGROUND)
        return draft._replace(wait=partial(self._wait, evidence))

    def withdraw(self) -> None:
        self._captioner.withdraw()

    def own_tasks(self, time: float, picture: Picture) -> Iterable[tuple[float, Task]]:
        return self._captioner.own_tasks(time, picture)

    def restart(self) -> None:
        self._captioner.restart()

    def _evidence(self, picture: Picture, priority: Priority) -> Evidence:
        context = self._context
        charge = context.state.usage.charge
        return Evidence(context.engine, picture, priority, charge, context.tuning.grounding)

    def _wait_for_opening(self, evidence: Evidence, draft: Future[str]) -> str:
        """A rewording gives way to the last caption, and so is merged with it."""
        text, limit = self._wait(evidence, draft), self._context.tuning.check.unchanged_within
        with suppress(MissingModel):
            view = evidence.among(NOUN_PROMPTS)
            if self._last and is_rewording((self._last[0], text), (self._last[1], view), limit):
                return self._last[0]
            self._last = text, view
        return text

    def _wait(self, evidence: Evidence, text: Future[str]) -> str:
        if text not in self._checked:
            self._checked[text] = CaptionCheck(evidence, self._context.tuning.check).awaited(text)
        return self._checked[text]
