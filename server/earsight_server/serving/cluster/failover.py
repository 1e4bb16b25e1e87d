"""Decides what becomes of a stream whose replica is full or lost. Plain policy: the time is
passed in."""

from enum import Enum, auto

TRIES = 4  # Serve picks by counting calls, and so can pick a replica that is full.
MOVING_SECONDS = 30.0


class Action(Enum):
    """What to do after a failure."""

    RETRY = auto()  # At once.
    MOVE = auto()  # Close its open events, say that some were missed, and try another replica.
    WAIT = auto()  # It is still moving: try again shortly.
    CLOSE = auto()  # Close its open events, and end it.
    GIVE_UP = auto()


class Failover:
    """One stream's tries."""

    def __init__(self) -> None:
        self.has_begun = self.is_moving = False
        self._tries, self._deadline = 0, 0.0

    @property
    def is_choosy(self) -> bool:
        """Whether a full replica may still refuse it. The last that is tried takes its sound."""
        return self._tries < TRIES - 1

    def answered(self) -> None:
        self.has_begun, self.is_moving = True, False

    def failed(self, can_move: bool, now: float) -> Action:
        self._tries += 1
        if not self.has_begun:
            return Action.RETRY if self._tries < TRIES else Action.GIVE_UP
        if self.is_moving:
            return Action.WAIT if now <= self._deadline else Action.GIVE_UP
        if not can_move:
            return Action.CLOSE
        self.is_moving, self._tries, self._deadline = True, 0, now + MOVING_SECONDS
        return Action.MOVE
