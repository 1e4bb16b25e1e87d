"""Kills and restarts an RTSP server under a configured camera."""

import argparse
import time
from pathlib import Path

import numpy as np
import psutil

from benchmarks.support.still_cameras import configured, recording
from earsight import Caption, Client, Status
from earsight_server.runtime.bundle import default_folder
from tests.support.cameras import MediaMtx, Publisher
from tests.support.running import Collected, Server

RESTARTS = 20


def restarts(mtx: MediaMtx, models: Path) -> None:
    with (
        Server(models, config=configured(mtx.url("door"), 1)) as server,
        Client(server.address) as client,
    ):
        told, process = Collected(client.subscribe("c0")), psutil.Process(server.process.pid)
        told.wait(Caption)
        delays, held = [], []
        for number in range(RESTARTS):
            mark = len(told)
            mtx.kill()
            told.wait(Status, mark, code="offline")
            time.sleep(number % 4 * 0.7)
            mtx.start()
            returned = time.monotonic()
            told.wait(Caption, mark, final=False)
            delays.append(time.monotonic() - returned)
            held.append(
                (process.memory_info().rss // 10**6, process.num_threads(), process.num_fds())
            )
    print(f"To the first caption: median {np.median(delays):.2f} s, longest {max(delays):.2f} s")
    print(f"MB, threads and descriptors after restart 3: {held[2]}; after {RESTARTS}: {held[-1]}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", type=Path, default=default_folder(), metavar="DIR")
    args = parser.parse_args()
    with MediaMtx() as mtx, Publisher(mtx.url("door"), recording()):
        restarts(mtx, args.models)


if __name__ == "__main__":
    main()
