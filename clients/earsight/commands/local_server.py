"""Runs a server of one's own, as a child process."""

import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager


@contextmanager
def local_server(flags: Sequence[str] = ()) -> Iterator[str]:
    """Yields its address. It holds a pipe from this process, so it ends even if this is killed."""
    command = [sys.executable, "-m", "earsight", "serve", "--private", "--port", "0", *flags]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        assert server.stdout
        try:
            if not (line := server.stdout.readline()):
                raise SystemExit(server.wait() or 1)  # It has printed its own reason.
            yield line.split()[-1].decode()
        finally:
            server.kill()  # It has nothing to save.
