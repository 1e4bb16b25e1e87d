"""The things that a stream has been asked to look out for."""

import threading

MAX_TARGETS = 4


class Lookout:
    """Any thread may use it."""

    def __init__(self) -> None:
        self._targets: list[str] = []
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
