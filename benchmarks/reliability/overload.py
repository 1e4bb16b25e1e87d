"""Offers a server its capacity in composed fixed cameras, and then three times that."""

import argparse
import asyncio
import re
import time
from itertools import cycle, islice
from pathlib import Path

import numpy as np

from benchmarks.support import recordings
from benchmarks.support.harness import add_server_flags, machine
from benchmarks.support.playing import Heard, caption_delays, played, sound_delays, sound_lags
from benchmarks.support.recordings import Recording
from earsight import AsyncClient, Status
from earsight_models.proposer.footage import footage
from tests.support.running import Server

SPREAD = 7.7


async def offered(address: str, each: list[Recording], first: int) -> list[Heard]:
    """The first so many start as they do alone, and the rest after them."""
    starts = np.linspace(0, SPREAD, first, endpoint=False)
    starts = [*starts, *np.linspace(starts[-1] + 0.1, 2 * SPREAD, len(each) - first)]
    began = time.monotonic() + 1

    async def one(client: AsyncClient, recording: Recording, start: float) -> Heard:
        await asyncio.sleep(began + start - time.monotonic())
        return await played(client, recording, time.monotonic())

    async with AsyncClient(address) as client:
        return await asyncio.gather(*map(one, cycle([client]), each, starts))


def was_paused(heard: Heard) -> bool:
    return any(isinstance(event, Status) and event.code == "video_paused" for _, event in heard)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("msvd", "msrvtt", "cutouts"):
        parser.add_argument(f"--{name}", type=Path, required=True, metavar="DIR")
    parser.add_argument("--streams", type=int, help="the capacity (default: the server's own)")
    add_server_flags(parser, plot=False)
    args = parser.parse_args()
    source = footage("test", args.msvd, args.msrvtt, args.cutouts)
    made = [recordings.composed(source, "fixed", np.random.default_rng([7, n])) for n in range(10)]
    print(machine(args.device))
    with Server(args.models, f"--device={args.device}") as server:
        own = int(re.findall(r"Capacity: (\d+)", server.log())[0])
        capacity, p95 = args.streams or own, []
        print(f"The server gives its capacity as {own}")
        for count in (capacity, 3 * capacity):
            each = list(islice(cycle(made), count))
            heard = asyncio.run(offered(server.address, each, capacity))
            shown = [(r, h) for r, h in zip(each, heard, strict=True) if not was_paused(h)]
            captions = caption_delays(*zip(*shown, strict=True))
            p95.append(captions.percentile(95))
            print(f"{count} offered, {len(shown)} with video throughout: captions {captions}")
            print(f"  sounds' lag {sound_lags(heard)}")
            print(f"  dangers, on all streams: {sound_delays(each, heard)}")
        print(f"p95 at 3x is {p95[1] / p95[0]:.2f}x that at capacity")
        print(
            f"Running: {server.process.poll() is None}; faults: {server.log().count('Traceback')}"
        )


if __name__ == "__main__":
    main()
