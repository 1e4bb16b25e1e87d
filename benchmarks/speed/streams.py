"""Drives real-time streams at a server, and finds how many it serves within its latency bounds.

The driver runs on the same cores as the server. Streams are composed from footage that no model has
learnt from. Fixed views ask for objects, as configured cameras do.
"""

import argparse
import itertools
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path

import av
import numpy as np
from matplotlib.figure import Figure

from benchmarks.support import recordings
from benchmarks.support.harness import (
    PeakMemory,
    Server,
    add_server_flags,
    cpu_seconds,
    machine,
    served,
)
from benchmarks.support.playing import Delays, Heard, caption_delays, play, sound_delays, sound_lags
from benchmarks.support.recordings import Recording
from earsight import Client
from earsight_models.proposer.composer import SECONDS, STYLES
from earsight_models.proposer.footage import footage
from earsight_server.inference.sentence import is_peopled

CAPTION_BOUND = 3.0
# Of a sound's 1.2 s, the model needs up to 1 s even if it knows the sound at once. How much more it
# needs does not depend on the load, so the sweeps bound the rest.
LAG_BOUND = 0.2
SCENARIOS = ("single", "cameras", "visits", "lights", "saturated", "audio", "still", "memory")
ANY_DEVICE = {"audio": [150, 225, 300], "visits": [8]}
SWEEPS = {
    "cpu": {"cameras": [8, 12, 16], "lights": [8, 12, 16], **ANY_DEVICE},
    "cuda": {"cameras": [25, 50, 100, 200], "lights": [25, 50, 100, 200], **ANY_DEVICE},
}
DISTINCT = 12  # Recordings of a kind. More streams than that play them again, out of step.


class Scenarios:
    def __init__(self, args: argparse.Namespace, server: Server) -> None:
        self._args, self._server = args, server
        self._footage = footage(args.split, args.msvd, args.msrvtt, args.cutouts)
        self._composed, self._sound = cache(self._compose), cache(self._microphone)
        self.curves: dict[str, tuple[float, dict[int, float]]] = {}

    def single(self) -> None:
        """One stream at a time, in each style."""
        each = [self._composed(style, n) for n, style in enumerate(STYLES * self._args.rounds)]
        heard = [play(self._server.address, [recording])[0] for recording in each]
        print(f"One stream: captions {caption_delays(each, heard)}")

    def cameras(self) -> None:
        def run(count: int) -> list[tuple[Delays, float]]:
            each = [self._composed("fixed", n % DISTINCT) for n in range(count)]
            heard = play(self._server.address, each, spread=7.7)
            captions = caption_delays(each, heard)
            print(f"{count} fixed cameras: captions {captions}; {_sounds(each, heard)}")
            return [(captions, CAPTION_BOUND), (sound_lags(heard), LAG_BOUND)]

        self._sweep("cameras", "Fixed cameras, out of step", run)

    def visits(self) -> None:
        """The real camera's times are too rough for latency, but show whether a visit is missed."""
        recording = recordings.one_by_one(self._args.camera, self._rng(0))
        for count in self._counts("visits"):
            each = [recording] * count
            heard = play(self._server.address, each, spread=22.7)
            visits = caption_delays(each, heard, is_peopled)
            print(f"{count} real cameras: visits {visits}; {_sounds(each, heard)}")

    def lights(self) -> None:
        def run(count: int) -> list[tuple[Delays, float]]:
            clips = itertools.islice(itertools.cycle(self._footage.clips), count)
            each = [recordings.lights(clip, 15) for clip in clips]
            captions = caption_delays(each, play(self._server.address, each))
            print(f"{count} views at once: captions {captions}")
            return [(captions, CAPTION_BOUND)]

        self._sweep("lights", "All views change at once", run)

    def saturated(self) -> None:
        each = [self._sound(n) for n in range(DISTINCT)]
        with self._captioning():
            heard = play(self._server.address, each, spread=7.7)
        print(f"With the captioner saturated: {_sounds(each, heard)}")

    def audio(self) -> None:
        def run(count: int) -> list[tuple[Delays, float]]:
            each = [self._sound(n % DISTINCT) for n in range(count)]
            heard = play(self._server.address, each, spread=7.7)
            print(f"{count} audio streams: {_sounds(each, heard)}")
            return [(sound_lags(heard), LAG_BOUND)]

        self._sweep("audio", "Audio-only streams", run)

    def still(self) -> None:
        """Both are measured in real time, once the first caption is behind."""
        recording, settled = recordings.still_camera(self._footage.clips[0], 40, self._rng(0)), 5
        begun: list[float] = []
        pid = self._server.process.pid
        threading.Timer(1 + settled, lambda: begun.append(cpu_seconds(pid))).start()
        play(self._server.address, [recording])
        serving = cpu_seconds(pid) - begun[0]

        codec, origin = av.CodecContext.create("h264", "r"), time.monotonic()
        codec.thread_count = 1
        for packet in recording.packets:
            time.sleep(max(0, origin + packet.time - time.monotonic()))
            if packet.time <= settled:
                began = time.thread_time()
            codec.decode(av.Packet(packet.data))
        decoding, length = time.thread_time() - began, recording.packets[-1].time - settled
        shares = f"{serving / length:.1%} of a core against {decoding / length:.1%}"
        print(f"A still 1080p camera: {serving / decoding:.2f}x the CPU of decoding ({shares})")

    def memory(self) -> None:
        rng, count, peaks = self._rng(0), 16, []
        recording = recordings.composed(self._footage, "fixed", rng, (1280, 720, 10), 30)
        for streams in (1, count):
            with served(self._args) as fresh, PeakMemory(fresh.process.pid) as memory:
                play(fresh.address, [recording] * streams, spread=7.7)
            peaks.append(memory.gb)
        each = 1000 * (peaks[1] - peaks[0]) / (count - 1)
        print(f"Memory: {peaks[0]:.2f} GB with one 720p stream; {each:.0f} MB for each further one")

    def _sweep(
        self, name: str, title: str, run: Callable[[int], list[tuple[Delays, float]]]
    ) -> None:
        curve, largest = {}, 0
        for count in self._counts(name):
            results = run(count)
            curve[count] = results[0][0].percentile(95)
            if all(delays.percentile(95) <= bound for delays, bound in results):
                largest = count
            elif not self._args.counts:
                break
        self.curves[title] = results[0][1], curve
        print(f"{title}: the most that held the bounds is {largest}")

    def _counts(self, name: str) -> list[int]:
        return self._args.counts or SWEEPS[self._args.device][name]

    @contextmanager
    def _captioning(self) -> Iterator[None]:
        """Keeps captions queued at all times: three clients each ask for one after another."""
        frame, ended = (
            recordings.lights(self._footage.clips[0], 5).packets[40:41],
            threading.Event(),
        )

        def ask() -> None:
            with Client(self._server.address) as client:
                while not ended.is_set():
                    list(client.stream(frame, live=True, video="h264"))

        threads = [threading.Thread(target=ask) for _ in range(3)]
        for thread in threads:
            thread.start()
        try:
            yield
        finally:
            ended.set()
            for thread in threads:
                thread.join()

    def _rng(self, number: int) -> np.random.Generator:
        return np.random.default_rng([number, *self._args.split.encode()])

    def _compose(self, style: str, number: int) -> Recording:
        rng, seconds = self._rng(number), self._args.seconds
        recording = recordings.composed(self._footage, style, rng, seconds=seconds)
        return replace(recording, objects=False) if self._args.without_objects else recording

    def _microphone(self, number: int) -> Recording:
        return recordings.with_sound(Recording([]), self._args.seconds, self._rng(number))


def _sounds(each: list[Recording], heard: list[Heard]) -> str:
    lag = sound_lags(heard).percentile(95)
    return f"sounds {sound_delays(each, heard)}, with a lag of p95 {lag:.2f} s"


def plot(curves: dict[str, tuple[float, dict[int, float]]], title: str, path: Path) -> None:
    figure = Figure((3.4 * len(curves), 2.8), layout="constrained")
    figure.suptitle(title, size=9)
    for number, (name, (bound, curve)) in enumerate(curves.items(), 1):
        axes = figure.add_subplot(1, len(curves), number)
        axes.plot(list(curve), list(curve.values()), "o-", color="#0b6e99")
        axes.axhline(bound, color="#999999", linestyle="--")
        axes.set(xlabel=name, ylabel="p95, seconds", xticks=list(curve), ylim=(0, None))
        axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--msvd", type=Path, required=True, metavar="DIR")
    add("--msrvtt", type=Path, required=True, metavar="DIR")
    add("--cutouts", type=Path, metavar="DIR")
    add("--camera", type=Path, help="one-by-one-person-detection.mp4, for `visits`")
    add("--split", choices=["test", "validate"], default="test", help="tune on validate")
    add("--only", choices=SCENARIOS, nargs="+", default=SCENARIOS)
    add("--counts", type=int, nargs="+", metavar="N", help="the numbers of streams to try")
    add("--rounds", type=int, default=2, help="of five streams, for `single`")
    add("--seconds", type=float, default=SECONDS, help="of each composed stream and microphone")
    add("--without-objects", action="store_true", help="in composed streams")
    add_server_flags(parser)
    args = parser.parse_args()
    if "visits" in args.only and not args.camera:
        parser.error("`visits` needs --camera")
    print(f"On {machine(args.device)}")
    with served(args) as server:
        scenarios = Scenarios(args, server)
        for name in args.only:
            getattr(scenarios, name)()
    if args.plot and scenarios.curves:
        plot(scenarios.curves, machine(args.device), args.plot)


if __name__ == "__main__":
    main()
