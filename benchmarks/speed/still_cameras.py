"""Pulls many still 720p cameras over RTSP, with objects on. Their server shares the cores."""

import argparse
import time
from pathlib import Path

import numpy as np
import psutil

from benchmarks.support.still_cameras import configured, recording
from earsight_server.media.still_view import AWAKE_SECONDS
from earsight_server.runtime.bundle import default_folder
from tests.support.cameras import MediaMtx, Publisher
from tests.support.running import Server, eventually


def measure(server: Server, cameras: int, seconds: float) -> None:
    eventually(lambda: server.metric("events_total", type="caption") >= cameras, 300)
    time.sleep(2 * AWAKE_SECONDS)
    process = psutil.Process(server.process.pid)

    def totals() -> list[float]:
        lag = [server.metric(f"lag_seconds_{each}", track="video") for each in ("sum", "count")]
        return [*lag, sum(process.cpu_times()[:2]), time.monotonic()]

    before = totals()
    time.sleep(seconds)
    lag, steps, cpu, seconds = np.subtract(totals(), before)
    print(
        f"{cameras} cameras: {cpu / seconds:.2f} cores, or {cpu / seconds / cameras:.1%} of one "
        f"each; {steps / seconds / cameras:.2f} steps a second each, of 2, with a mean lag of "
        f"{lag / steps:.2f} s; {process.memory_info().rss / 1e9:.2f} GB"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--models", type=Path, default=default_folder(), metavar="DIR")
    add("--cameras", type=int, default=60)
    add("--seconds", type=float, default=24, help="to measure for")
    add("--key-seconds", type=int, default=2, help="from one keyframe to the next")
    add("--bit-rate", type=int, default=2_000_000, help="0 gives a fixed quality")
    args = parser.parse_args()
    with (
        MediaMtx() as mtx,
        Publisher(url := mtx.url("door"), recording(args.key_seconds, args.bit_rate)),
        Server(args.models, config=configured(url, args.cameras)) as server,
    ):
        measure(server, args.cameras, args.seconds)


if __name__ == "__main__":
    main()
