"""Downloads and exports the VLM in a process of its own, while the other parts are exported.

A thread would not do: tracing holds the GIL, and changes torch's global state.
"""

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import psutil

from earsight_protos.bundle_pb2 import Manifest
from earsight_server.errors import BadSetup
from earsight_server.runtime.device import GB, usable_cores

SIDE_BY_SIDE_BYTES = 8 * GB  # Both processes at their peaks. One after the other, 5 GB does.
CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def usable_memory() -> int:
    room = psutil.virtual_memory().available
    for path in CONTAINER_LIMITS:
        with suppress(OSError, ValueError):  # Without a limit, it is missing or holds "max".
            room = min(room, int(Path(path).read_text()))
    return room


@contextmanager
def exporting_vlm(
    folder: Path, quantise: bool, source: str, adapter: Path | None
) -> Iterator[Callable[[], Manifest]]:
    """Yields a function that waits for the captioners. The worker holds a pipe from this process,
    so it ends even if this is killed; and it is in its own session, so Ctrl-C is told only once."""
    alone = usable_memory() < SIDE_BY_SIDE_BYTES
    threads = usable_cores() if alone else max(1, usable_cores() - 1)
    with subprocess.Popen(
        [sys.executable, "-P", "-m", __name__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        start_new_session=True,
        env={"OMP_NUM_THREADS": str(threads), **os.environ},
    ) as worker:

        @cache
        def result() -> Manifest:
            assert worker.stdout
            if not (reply := worker.stdout.read()):
                raise BadSetup(
                    f"the VLM's export ended with status {worker.wait()}. If it gave no reason, "
                    "it may have run out of memory: an export needs about 5 GB"
                )
            if isinstance(outcome := pickle.loads(reply), str):
                raise BadSetup(outcome)
            return Manifest.FromString(outcome)

        try:
            assert worker.stdin
            pickle.dump((folder, quantise, source, adapter), worker.stdin)
            worker.stdin.flush()
            if alone:
                result()
            yield result
        finally:
            worker.kill()
            worker.wait()  # So that it writes nothing to a folder that is being removed.


def _end_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


def _work() -> None:
    try:
        arguments = pickle.load(sys.stdin.buffer)
    except EOFError:
        return  # The parent has been killed already.
    threading.Thread(target=_end_with_parent, daemon=True).start()
    with os.fdopen(os.dup(sys.stdout.fileno()), "wb") as reply:
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # Whatever a library prints is no reply.
        from .export import export_vlm

        try:
            pickle.dump(Manifest(captioners=export_vlm(*arguments)).SerializeToString(), reply)
        except (BadSetup, OSError) as error:
            pickle.dump(str(error), reply)


if __name__ == "__main__":
    _work()
