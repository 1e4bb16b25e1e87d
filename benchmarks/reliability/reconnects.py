"""Kills and restarts an RTSP server under a configured camera, and then pulls twenty cameras."""

import argparse
import time
from pathlib import Path

import av
import numpy as np
import psutil

from earsight import Caption, Client, Status
from earsight_server.runtime.bundle import default_folder
from tests.support import oddities
from tests.support.cameras import MediaMtx, Publisher
from tests.support.running import Collected, Server, eventually

RESTARTS, CAMERAS, FPS = 20, 20, 15


def recording() -> bytes:
    """A still view at 720p and 2 Mbit/s, with a sensor's noise and a keyframe every 2 s."""
    rng, view = np.random.default_rng(0), oddities.frame("coffee", 1280, 720).to_ndarray()
    noisy = [(view + rng.normal(0, 3, view.shape)).clip(0, 255).astype("u1") for _ in range(7)]
    frames = [av.VideoFrame.from_ndarray(noisy[n % 7]) for n in range(6 * FPS)]
    options = {"preset": "veryfast", "tune": "zerolatency"}
    times, rate = np.arange(len(frames)) / FPS, {"bit_rate": 2_000_000, "framerate": FPS}
    return oddities.video(frames, times, options=options, gop_size=2 * FPS, **rate)


def configured(url: str, count: int) -> str:
    return "".join(f'[cameras.c{n}]\nurl = "{url}"\n' for n in range(count))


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


def many(mtx: MediaMtx, models: Path) -> None:
    with Server(models, config=configured(mtx.url("door"), CAMERAS)) as server:
        eventually(lambda: server.metric("events_total", type="caption") >= CAMERAS, 120)
        process, lag = psutil.Process(server.process.pid), []
        process.cpu_percent()
        for _ in range(2):
            lag.append(
                [server.metric(f"lag_seconds_{each}", track="video") for each in ("sum", "count")]
            )
            time.sleep(20 * (len(lag) == 1))
        seconds, steps = np.subtract(lag[1], lag[0])
        print(f"{CAMERAS} cameras: {steps / 20 / CAMERAS:.2f} steps a second each, of 2")
        print(f"  mean lag {seconds / steps:.2f} s, on {process.cpu_percent() / 100:.2f} cores")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", type=Path, default=default_folder(), metavar="DIR")
    args = parser.parse_args()
    with MediaMtx() as mtx, Publisher(mtx.url("door"), recording()):
        restarts(mtx, args.models)
        many(mtx, args.models)


if __name__ == "__main__":
    main()
