"""Plays a recording at its own pace."""

import time


class Pacer:
    """Holds each piece of media back until its time has come. The first is due at once."""

    def __init__(self) -> None:
        self._origin: float | None = None

    def wait_until(self, media_time: float) -> None:
        if self._origin is None:
            self._origin = time.monotonic() - media_time
        time.sleep(max(0, self._origin + media_time - time.monotonic()))
