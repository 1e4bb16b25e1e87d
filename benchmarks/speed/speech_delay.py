"""How late speech is on a live stream: its first words, and its final text after a pause."""

import argparse
import asyncio
import time
from collections.abc import AsyncIterator
from pathlib import Path

import numpy as np

from benchmarks.support.harness import add_server_flags, machine, served
from benchmarks.support.playing import Delays
from earsight import AsyncClient, AudioFormat, Packet, Speech
from earsight_models.data.utterances import as_one_stream, read_utterances
from earsight_server.config.tuning import TUNING
from earsight_server.media.audio import SAMPLE_RATE

PACKET, GAP_SECONDS = SAMPLE_RATE // 50, 1.0


async def heard(address: str, samples: np.ndarray) -> list[tuple[float, Speech]]:
    async def paced() -> AsyncIterator[Packet]:
        for first in range(0, len(samples), PACKET):
            await asyncio.sleep(origin + (first + PACKET) / SAMPLE_RATE - time.monotonic())
            yield Packet("audio", first / SAMPLE_RATE, samples[first : first + PACKET].tobytes())

    async with AsyncClient(address) as client:
        await client.transcribe(samples[: 3 * SAMPLE_RATE].tobytes(), SAMPLE_RATE)  # It loads.
        origin, audio = time.monotonic(), AudioFormat("pcm", SAMPLE_RATE)
        events = client.stream(paced(), live=True, audio=audio, speech=True)
        return [(time.monotonic() - origin, e) async for e in events if isinstance(e, Speech)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("index", type=Path, help="as for `earsight eval speech`")
    parser.add_argument("--every", type=int, default=6, metavar="N", help="play each Nth recording")
    add_server_flags(parser, plot=False)
    args = parser.parse_args()
    samples = as_one_stream(read_utterances(args.index)[1 :: args.every], GAP_SECONDS)
    with served(args) as server:
        told = [each for each in asyncio.run(heard(server.address, samples)) if each[1].text]
    opened = {event.id: when for when, event in told if not event.final}
    finals = [(when, event) for when, event in told if event.final]
    starts, ends = np.array([[event.start, event.end] for _, event in finals]).T
    pauses = np.r_[True, starts[1:] - ends[:-1] >= TUNING.speech.pause_seconds, True]
    first = [opened[e.id] - e.start for n, (_, e) in enumerate(finals) if pauses[n]]
    last = [when - e.end for n, (when, e) in enumerate(finals) if pauses[n + 1]]
    print(f"{machine(args.device)}\nFirst words: {Delays(first)}\nFinal text: {Delays(last)}")


if __name__ == "__main__":
    main()
