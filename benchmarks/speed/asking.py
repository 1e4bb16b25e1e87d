"""How soon an answer begins, how well print is read, and how often yes and no are right."""

import argparse
import queue
import random
import re
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from pathlib import Path

import numpy as np

from benchmarks.support.harness import add_server_flags, machine, served
from benchmarks.support.signs import signs, words_read
from earsight import Answer, Ask, Client, Packet
from earsight_models.data.clips import middle_picture, read_msrvtt
from tests.support import media

THINGS = (
    *("dog", "cat", "car", "woman", "baby", "ball", "guitar", "horse", "phone", "table"),
    *("computer", "bowl", "microphone", "bicycle", "boat", "tree", "kitchen", "bird", "book"),
)
MENTIONS = 7  # Of a video's 20 captions, for a thing to count as there.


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
    counts: dict[tuple[str, float], np.ndarray] = defaultdict(lambda: np.zeros(5, int))
    for number, sign in enumerate(signs(count, fonts, seed)):
        first, tiled = ask("What does it say?", still=sign.jpeg)
        times["Read a still"].append(first)
        if number % 4 == 0:
            times["Describe a still"].append(ask("", still=sign.jpeg)[0])
        whole = client.describe(sign.jpeg, question="What does it say?").text
        for way, text in (("tiled", tiled), ("whole", whole)):
            (right, wanted), given = words_read(sign, text), re.findall(r'"(.*)"', text)
            extra = bool(given) and len(re.findall(r"[a-zA-Z]+|\d+", given[0])) > right
            counts[way, sign.height] += [right, wanted, right == wanted and not extra, extra, 1]
    for (way, height), (right, wanted, exact, wrong, total) in sorted(counts.items()):
        print(
            f"{way}, {height:.1%} high: {right}/{wanted} words; "
            f"of {total}, {exact} exact, {wrong} wrong"
        )
    for name, each in times.items():
        print(f"{name}: first words {seconds(each)}")


def questions(client: Client, msrvtt: Path, count: int) -> None:
    ask, rng, times = asker(client), random.Random(0), defaultdict(list)
    verdicts, seen = Counter[tuple[str, str]](), 0
    for video in read_msrvtt(msrvtt, "test"):
        text = "\n".join(video.captions)
        mentions = {thing: len(re.findall(rf"(?m)^.*\b{thing}s?\b", text)) for thing in THINGS}
        if not (there := [thing for thing in THINGS if mentions[thing] >= MENTIONS]):
            continue
        frame = media.jpeg(middle_picture(video.path).rgb(512))
        absent = [thing for thing in THINGS if not mentions[thing]]
        for truth, thing in (("there", rng.choice(there)), ("absent", rng.choice(absent))):
            verdicts[truth, client.describe(frame, question=f"Is there a {thing}?").text] += 1
        if seen < 20:
            name, question = [("Describe", ""), ("Ask", "What is the main colour?")][seen % 2]
            times[name].append(ask(question, frame)[0])
        if (seen := seen + 1) == count:
            break
    print(f"Is there a ...? {dict(sorted(verdicts.items()))}")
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
