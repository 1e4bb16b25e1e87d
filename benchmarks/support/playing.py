"""Plays recordings to a server in real time, and times what comes back."""

import asyncio
import itertools
import math
import time
from collections.abc import AsyncIterator, Callable, Sequence
from dataclasses import dataclass

import numpy as np

from benchmarks.support.recordings import Recording, Span, due
from earsight import AsyncClient, AudioFormat, Caption, Event, Packet, Sound

# A pan or an entrance is under way, and can be told, for this long before its onset.
EARLY_SECONDS = 1.0

Heard = list[tuple[float, Event]]  # Each event, and when it came on its stream's own clock.


@dataclass(frozen=True)
class Delays:
    """Seconds from each onset to its first event, which are infinite where none came in time."""

    seconds: list[float]

    @property
    def missed(self) -> int:
        return self.seconds.count(math.inf)

    def percentile(self, share: float) -> float:
        told = [each for each in self.seconds if each < math.inf]
        return float(np.percentile(told, share)) if told else math.inf

    def __str__(self) -> str:
        times = f"median {self.percentile(50):.2f} s, p95 {self.percentile(95):.2f} s"
        return f"{times}, {self.missed} of {len(self.seconds)} missed"


async def played(client: AsyncClient, recording: Recording, origin: float) -> Heard:
    async def paced() -> AsyncIterator[Packet]:
        for packet in recording.packets:
            await asyncio.sleep(origin + due(packet) - time.monotonic())
            yield packet

    events = client.stream(
        paced(), live=True, video="h264", audio=AudioFormat("opus"), objects=recording.objects
    )
    return [(time.monotonic() - origin, event) async for event in events]


def play(address: str, recordings: Sequence[Recording], spread: float = 0) -> list[Heard]:
    """The streams start evenly over `spread` seconds."""

    async def everything() -> list[Heard]:
        async with AsyncClient(address) as client:
            origins = time.monotonic() + 1 + np.linspace(0, spread, len(recordings), endpoint=False)
            return await asyncio.gather(*map(played, [client] * len(origins), recordings, origins))

    return asyncio.run(everything())


def _delays(
    spans: Sequence[list[Span]], heard: Sequence[Heard], tells: Callable[[Event, Span], bool]
) -> Delays:
    return Delays(
        [
            next((at - span[0] for at, event in events if tells(event, span)), math.inf)
            for own, events in zip(spans, heard, strict=True)
            for span in own
        ]
    )


def caption_delays(
    recordings: Sequence[Recording],
    heard: Sequence[Heard],
    fits: Callable[[str], object] = bool,
) -> Delays:
    def tells(event: Event, span: Span) -> bool:
        """An opening's `end` is when it was captioned."""
        if not isinstance(event, Caption) or event.final or not fits(event.text):
            return False
        return span[0] - EARLY_SECONDS <= event.end < span[1] - EARLY_SECONDS

    return _delays([recording.views for recording in recordings], heard, tells)


def sound_delays(recordings: Sequence[Recording], heard: Sequence[Heard]) -> Delays:
    def tells(event: Event, span: Span) -> bool:
        danger = isinstance(event, Sound) and event.priority == "danger"
        return danger and not event.final and span[0] <= event.end <= span[1] + 1

    return _delays([recording.sounds for recording in recordings], heard, tells)


def sound_lags(heard: Sequence[Heard]) -> Delays:
    """The server's part of a sound's delay. An opening's `end` is when the model was sure of it."""
    events = itertools.chain.from_iterable(heard)
    return Delays([at - e.end for at, e in events if isinstance(e, Sound) and not e.final])
