"""The interface between the video track, which decides when, and what decides the words."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future
from typing import NamedTuple

import numpy as np

from earsight_protos.bundle_pb2 import Features, ProposerModel
from earsight_server.inference.features import Observation
from earsight_server.media.decode import TimedFrame
from earsight_server.media.picture import Picture
from earsight_server.pipeline.track import Track
from earsight_server.pipeline.video.steps import Step
from earsight_server.pipeline.video.timeline import Closed, Opened
from earsight_server.pipeline.worker import Task


class Draft(NamedTuple):
    """A caption that has been asked for."""

    text: Future[str]
    picture: Picture | None = None  # The frame that it is checked against, and shown with.
    # Gives the words to tell. It is called on the caption queue's worker, and may do work there.
    wait: Callable[[Future[str]], str] = Future.result
    stand_in: str = ""  # The captioner that writes it, if that is not the stream's own.


class Captioner(ABC):
    """One stream's way to a sentence. All but `own_tasks` and `restart` run on the video worker."""

    # Its events are found by this proposer, from these features.
    proposer: ProposerModel
    features: Features
    tracks: Sequence[Track[TimedFrame]] = ()  # Any further work that it needs on the stream.
    own_backlog = 0  # How many of its own tasks may wait.

    @abstractmethod
    def observe(
        self, step: Step, seen: Observation, state: np.ndarray, opened: Opened | None
    ) -> None:
        """Takes each usable step, with the forward pass's state and any event that opens there."""

    @abstractmethod
    def caption(self, event: Opened) -> Draft: ...

    @abstractmethod
    def revise(self, event: Closed) -> Draft | None:
        """A better caption, now that the whole event has been seen."""

    @abstractmethod
    def withdraw(self) -> None:
        """Cancels what has not begun, since the view has moved on."""

    def own_tasks(self, time: float, picture: Picture) -> Iterable[tuple[float, Task]]:
        """Work at other times than the proposer's steps, each with its time."""
        return ()

    def restart(self) -> None:  # noqa: B027 (most keep no time of their own)
        """The next picture comes after a pause."""
