"""How soon an answer begins, and how well rendered print is read."""

import argparse
import queue
import time
from collections import defaultdict
from collections.abc import Callable
from itertools import cycle
from pathlib import Path

import numpy as np

from benchmarks.support.harness import add_server_flags, machine, served
from benchmarks.support.signs import signs, words_read
from earsight import Answer, Ask, Client, Packet
from earsight_models.data.clips import middle_picture, read_msrvtt
from tests.support import media

QUESTIONS = ("", "What is the main colour?", "How many people are there?", "Where is the person?")


def asker(client: Client) -> Callable[..., tuple[float, str]]:
    """Asks on one live stream, and gives the seconds to the first words, and the whole answer."""
    outbox: queue.Queue[Packet | Ask] = queue.Queue()
    events, began = client.stream(iter(outbox.get, None), live=True, video="jpeg"), time.monotonic()

    def ask(question: str, frame: bytes = b"", still: bytes = b"") -> tuple[float, str]:
        for _ in range(2 * bool(frame)):  # So that a routine caption of it is under way.
            outbox.put(Packet("video", time.monotonic() - began, frame))
            time.sleep(0.5)
        asked, first = time.monotonic(), 0.0
        outbox.put(Ask(question, still))
        for event in events:
            if isinstance(event, Answer):
                first = first or time.monotonic() - asked
                if event.final:
                    return first, event.text
        raise AssertionError("the stream ended")

    return ask


def seconds(times: list[float]) -> str:
    return f"median {np.median(times):.2f} s, p95 {np.percentile(times, 95):.2f} s"


def reading(client: Client, fonts: list[Path], count: int, seed: int) -> None:
    ask, times = asker(client), defaultdict(list)
    counts: dict[float, np.ndarray] = defaultdict(lambda: np.zeros(2, int))
    ask("Read it", still=next(signs(1, fonts, seed)).jpeg)  # Loads the models.
    for sign in signs(count, fonts, seed):
        first, text = ask("What does it say?", still=sign.jpeg)
        times["Read a still"].append(first)
        counts[sign.height] += words_read(sign, text)
    for height, (right, wanted) in sorted(counts.items()):
        print(f"Print {height:.1%} high: {right}/{wanted} words")
    for name, each in times.items():
        print(f"{name}: first words {seconds(each)}")


def questions(client: Client, msrvtt: Path, count: int) -> None:
    ask, times = asker(client), defaultdict(list)
    videos = read_msrvtt(msrvtt, "test")[: count + len(QUESTIONS)]
    for number, (video, question) in enumerate(zip(videos, cycle(QUESTIONS), strict=False)):
        first, _ = ask(question, media.jpeg(middle_picture(video.path).rgb(512)))
        if number >= len(QUESTIONS):  # The first of each loads its models.
            times[question or "A description"].append(first)
    for name, each in times.items():
        print(f"{name}: first words {seconds(each)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fonts", type=Path, required=True, metavar="DIR", help="of .ttf files")
    parser.add_argument("--msrvtt", type=Path, required=True, metavar="DIR")
    parser.add_argument("--count", type=int, default=48)
    parser.add_argument("--seed", type=int, default=2)
    add_server_flags(parser, plot=False)
    args = parser.parse_args()
    print(machine(args.device))
    with served(args) as server, Client(server.address) as client:
        reading(client, sorted(args.fonts.glob("*.ttf")), args.count, args.seed)
        questions(client, args.msrvtt, args.count)


if __name__ == "__main__":
    main()
