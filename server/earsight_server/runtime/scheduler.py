"""Chooses what a shared model does next. Plain policy: the time is passed in.

Routine items are batched. An answer is a series of short steps, between which other work can run.
"""

import math
from collections.abc import Hashable
from dataclasses import dataclass
from enum import IntEnum
from itertools import islice
from typing import Generic, NamedTuple, TypeVar

MAX_BACKGROUND_WAIT = 3.0  # However much live work there is, another item runs this often.
SLICE_SECONDS = 1.0  # When answers and items both wait, each kind runs this long in its turn.
# A user's answers go ahead of items until they have taken this many of the recent seconds.
USER_SECONDS, RECENT_SECONDS = 3.0, 15.0
FORGOTTEN_BELOW = 0.001

Work = TypeVar("Work", bound=Hashable)


class Priority(IntEnum):
    """Of a routine item."""

    LIVE = 0  # Someone is waiting for it now.
    BACKGROUND = 1  # As a file's is. It runs alone, since a batch changes a result's last bits.


class Asker(NamedTuple):
    """Who an answer is for. Users take turns, and so do one user's connections."""

    user: str = ""  # A token at an address. It has one share, however often it connects.
    connection: str = ""


@dataclass(frozen=True)
class Turn(Generic[Work]):
    """A batch of items, or one step of an asker's answer."""

    work: list[Work]
    asker: Asker | None = None


class Scheduler(Generic[Work]):
    """The waiting work of one model."""

    def __init__(self) -> None:
        self._items: dict[Priority, dict[Work, float]] = {each: {} for each in Priority}
        self._answers: dict[Work, Asker] = {}
        self._begun: dict[str, Work] = {}  # By user. Each holds memory, so a user has one.
        self._used: dict[str | Asker, float] = {}  # Recent seconds, by user and by asker.
        self._time = self._background_ran = 0.0
        self._answering = self._batching = 0.0  # The seconds of each kind in this round.

    def __bool__(self) -> bool:
        return bool(self._answers) or any(self._items.values())

    def wait(self, item_seconds: float) -> float:
        """How long the work that is waiting would keep a new live item from beginning."""
        return len(self._items[Priority.LIVE]) * item_seconds + SLICE_SECONDS * bool(self._answers)

    def add_item(self, work: Work, priority: Priority, now: float) -> None:
        self._items[priority][work] = now

    def add_answer(self, work: Work, asker: Asker) -> None:
        """It is given turns until it is removed."""
        self._answers[work] = asker

    def remove(self, work: Work) -> None:
        for queue in self._items.values():
            queue.pop(work, None)
        if (asker := self._answers.pop(work, None)) and self._begun.get(asker.user) == work:
            del self._begun[asker.user]

    def take(self, now: float, max_batch: int) -> Turn[Work]:
        """Call it only if there is work."""
        self._forget(now)
        contended = bool(self._answers) and any(self._items.values())
        if not contended or self._batching >= SLICE_SECONDS:
            self._answering = self._batching = 0.0
        if self._answers:
            work = min(self._answers, key=self._place)
            asker = self._answers[work]
            in_credit = self._used.get(asker.user, 0) < USER_SECONDS
            if not contended or (in_credit and self._answering < SLICE_SECONDS):
                self._begun[asker.user] = work
                return Turn([work], asker)
        return Turn(self._batch(now, max_batch))

    def charge(self, turn: Turn[Work], seconds: float) -> None:
        if turn.asker is None:
            self._batching += seconds
            return
        self._answering += seconds
        for key in (turn.asker, turn.asker.user):
            self._used[key] = self._used.get(key, 0) + seconds

    def _place(self, work: Work) -> tuple[float, bool, float]:
        asker, used = self._answers[work], self._used
        return used.get(asker.user, 0), self._begun.get(asker.user) != work, used.get(asker, 0)

    def _batch(self, now: float, max_batch: int) -> list[Work]:
        live, background = self._items[Priority.LIVE], self._items[Priority.BACKGROUND]
        oldest = next(iter(background.values()), now)
        if live and now - max(oldest, self._background_ran) < MAX_BACKGROUND_WAIT:
            batch = list(islice(live, max_batch))
        else:
            batch, self._background_ran = [next(iter(background))], now
        for work in batch:
            self.remove(work)
        return batch

    def _forget(self, now: float) -> None:
        kept, self._time = math.exp((self._time - now) / RECENT_SECONDS), now
        self._used = {k: used * kept for k, used in self._used.items() if used > FORGOTTEN_BELOW}
