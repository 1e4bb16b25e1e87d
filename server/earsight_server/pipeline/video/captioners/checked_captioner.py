"""Lets another captioner's words go out only as far as they are borne out."""

from collections.abc import Iterable
from concurrent.futures import Future
from functools import partial
from weakref import WeakKeyDictionary

import numpy as np

from earsight_server.inference.features import Observation
from earsight_server.media.picture import Picture
from earsight_server.pipeline.grounding.checking.check import CaptionCheck
from earsight_server.pipeline.grounding.evidence import Evidence
from earsight_server.pipeline.track import StreamContext
from earsight_server.pipeline.video.steps import Step
from earsight_server.pipeline.video.timeline import Closed, Opened
from earsight_server.pipeline.worker import Task
from earsight_server.runtime.scheduler import Priority

from .captioner import Captioner, Draft


class CheckedCaptioner(Captioner):
    """A caption that is of no one frame is checked against the frame at which its event opened."""

    def __init__(self, captioner: Captioner, context: StreamContext) -> None:
        self._captioner, self._context = captioner, context
        self.proposer, self.features = captioner.proposer, captioner.features
        self.tracks, self.own_backlog = captioner.tracks, captioner.own_backlog
        self._latest: Picture | None = None
        self._openings: dict[int, Picture | None] = {}
        # A view that comes back is given the same draft, and so the same words at no cost.
        self._checked: WeakKeyDictionary[Future[str], str] = WeakKeyDictionary()

    def observe(
        self, step: Step, seen: Observation, state: np.ndarray, opened: Opened | None
    ) -> None:
        # Overlapping events are all found at the end, when their frames have gone.
        self._latest = None if self._context.config.overlapping else step.picture
        self._captioner.observe(step, seen, state, opened)

    def caption(self, event: Opened) -> Draft:
        draft = self._captioner.caption(event)
        if not draft.picture:
            self._openings[event.key] = self._latest
        return self._with_check(draft, self._latest, self._context.priority)

    def revise(self, event: Closed) -> Draft | None:
        opening, draft = self._openings.pop(event.key, None), self._captioner.revise(event)
        return draft and self._with_check(draft, opening, Priority.BACKGROUND)

    def withdraw(self) -> None:
        self._captioner.withdraw()

    def own_tasks(self, time: float, picture: Picture) -> Iterable[tuple[float, Task]]:
        return self._captioner.own_tasks(time, picture)

    def restart(self) -> None:
        self._captioner.restart()

    def _with_check(self, draft: Draft, otherwise: Picture | None, priority: Priority) -> Draft:
        if not (picture := draft.picture or otherwise):
            return draft
        return draft._replace(wait=partial(self._wait, picture, priority))

    def _wait(self, picture: Picture, priority: Priority, text: Future[str]) -> str:
        if text not in self._checked:
            context = self._context
            evidence = Evidence(
                context.engine,
                picture,
                priority,
                context.state.usage.charge,
                context.tuning.grounding,
            )
            self._checked[text] = CaptionCheck(evidence, context.tuning.check).awaited(text)
        return self._checked[text]
