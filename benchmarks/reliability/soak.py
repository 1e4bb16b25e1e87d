"""Streams come and go, some cut off or damaged, beside one of 24 hours. Does the server leak?"""

import argparse
import random
import re
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path

import numpy as np
import psutil

from earsight import Ask, AudioFormat, Caption, Client, EarsightError, Packet, Sound
from earsight_server.runtime.bundle import default_folder
from tests.support import media
from tests.support.cameras import WebCamera
from tests.support.running import Server, eventually

NAMES = ("chelsea", "coffee", "rocket", "astronaut")
JPEGS = [media.jpeg(media.photo(name)) for name in NAMES]
PCM, DAY = AudioFormat("pcm", media.RATE), 86_400
CLIPS = [
    media.container(format, media.still(name, 2), media.beeps(2))
    for name, format in zip(NAMES, ("mpegts", "mp4", "webm", "mpegts"), strict=True)
]
WARM_SHARE = 1 / 6


def day(client: Client, seconds: float) -> str:
    """A new view every half hour, and an alarm every five minutes."""

    def packets() -> Iterator[Packet]:
        began, alarm = time.monotonic(), media.pcm(media.beeps(2))
        for at in range(0, DAY, 2):
            time.sleep(max(0, began + seconds * at / DAY - time.monotonic()))
            yield Packet("video", at, JPEGS[at // 1800 % len(JPEGS)])
            if at % 300 == 0:
                yield Packet("audio", at, alarm)

    events = client.stream(packets(), live=False, video="jpeg", audio=PCM)
    told = Counter(type(each) for each in events if getattr(each, "final", False))
    return f"{told[Caption]} captions of 48, and {told[Sound]} alarms of 288"


def visit(address: str, rng: random.Random) -> str:
    kind = rng.choice(["whole", "cut off", "abandoned", "damaged", "asks", "subscribes"])
    data, live = bytearray(rng.choice(CLIPS)), rng.random() < 0.5
    for _ in range(30 * (kind == "damaged")):
        data[rng.randrange(len(data))] = rng.randrange(256)
    pieces = media.pieces(
        bytes(data[: rng.randrange(len(data))] if kind == "cut off" else data), 4000
    )
    try:
        with Client(address) as client:
            if kind == "subscribes":
                next(client.subscribe("door")), client.frame("door")
            else:
                events = client.stream(pieces + [Ask()] * (kind == "asks"), live=live)
                list(islice(events, 2 if kind == "abandoned" else None))
    except EarsightError as error:
        return error.code.name if error.code else "the client's own"
    return "OK"


def churn(address: str, seed: int, until: float) -> Counter[str]:
    rng, outcomes = random.Random(seed), Counter[str]()
    while time.monotonic() < until:
        outcomes[visit(address, rng)] += 1
        time.sleep(rng.random())
    return outcomes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--models", type=Path, default=default_folder(), metavar="DIR")
    args = parser.parse_args()
    seconds = 60 * args.minutes
    with (
        WebCamera(media.photo("coffee"), fps=2) as camera,
        Server(args.models, config=f'[cameras.door]\nurl = "{camera.url}"') as server,
        Client(server.address) as client,
        ThreadPoolExecutor() as pool,
    ):
        process = psutil.Process(server.process.pid)

        def at_rest() -> tuple[int, int]:
            eventually(lambda: server.metric("open_streams") == 0)
            time.sleep(3)
            return process.num_threads(), process.num_fds()

        client.cameras(), churn(server.address, 0, time.monotonic() + seconds / 60)
        before, until, memory = at_rest(), time.monotonic() + seconds, []
        long = pool.submit(day, client, 0.9 * seconds)
        visitors = [pool.submit(churn, server.address, seed, until) for seed in (1, 2)]
        while time.monotonic() < until:
            time.sleep(1)
            held = process.memory_info()  # Less the files' pages, which the kernel takes at will.
            memory.append((held.rss - getattr(held, "shared", 0)) / 1e6)
            if len(memory) % 60 == 0:
                print(f"minute {len(memory) // 60}: {np.mean(memory[-60:]):.0f} MB", flush=True)
        outcomes = sum((each.result() for each in visitors), Counter[str]())
        print(f"Calls: {dict(outcomes)}. The long stream: {long.result()}")
        means = [part.mean() for part in np.array_split(np.array(memory), round(1 / WARM_SHARE))]
        print(f"Memory after warm-up: {means[1]:.0f} MB; at the end: {means[-1]:.0f} MB")
        print(f"Threads and descriptors at rest: {before} before, {at_rest()} after")
        faults = re.findall(r"Traceback.*?\n\S[^\n]*", server.log(), re.DOTALL)
        print(f"Faults in the log: {len(faults)}", *set(faults), sep="\n")


if __name__ == "__main__":
    main()
