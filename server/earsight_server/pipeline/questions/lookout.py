"""The things that a stream has been asked to look out for."""

import threading
from collections.abc import Sequence

from earsight_protos.limits import MAX_QUESTION_LENGTH
from earsight_server.errors import BadInput

MAX_TARGETS = 4


class Lookout:
    """Any thread may use it."""

    def __init__(self, targets: Sequence[str] = ()) -> None:
        if len(targets) > MAX_TARGETS:
            raise BadInput(f"looking_for may have at most {MAX_TARGETS} things")
        if not all(each.strip() and len(each) <= MAX_QUESTION_LENGTH for each in targets):
            raise BadInput(f"each of looking_for needs 1 to {MAX_QUESTION_LENGTH} characters")
        self._targets = [*dict.fromkeys(targets)]
        self._lock = threading.Lock()

    @property
    def targets(self) -> list[str]:
        with self._lock:
            return list(self._targets)

    def add(self, target: str) -> bool:
        """Says whether there was room."""
        with self._lock:
            if target not in self._targets and len(self._targets) < MAX_TARGETS:
                self._targets.append(target)
            return target in self._targets

    def remove(self, target: str) -> bool:
        """Says whether it was still wanted."""
        with self._lock:
            wanted = target in self._targets
            self._targets = [each for each in self._targets if each != target]
            return wanted
