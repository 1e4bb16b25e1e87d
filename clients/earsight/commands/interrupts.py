"""Ends a client's command on Ctrl-C, however often that is pressed."""

import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NoReturn

INTERRUPTED = 130
CLEANUP_SECONDS = 3.0


@contextmanager
def prompt_exit() -> Iterator[None]:
    """The first Ctrl-C unwinds the command, which saves what it has. A later one would land inside
    gRPC's cleanup and leave a lock held, on which its finaliser then waits for ever."""
    interrupted = False

    def interrupt(*_: object) -> None:
        nonlocal interrupted
        if not interrupted:
            interrupted = True
            # Even the first can land under a lock, or in a callback that swallows it.
            deadline = threading.Timer(CLEANUP_SECONDS, os._exit, [INTERRUPTED])
            deadline.daemon = True
            deadline.start()
            raise KeyboardInterrupt

    # A shell has a background job ignore Ctrl-C, and that must stand.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, interrupt)
    try:
        yield
    finally:
        if interrupted:
            _exit_without_finalisers()


def _exit_without_finalisers() -> NoReturn:
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError, ValueError):
            stream.flush()
    os._exit(INTERRUPTED)
