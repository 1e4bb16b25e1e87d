"""The CPU that objects add to a camera: on a video, and on its first frame held still."""

import argparse
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path

import av

from benchmarks.support.objects import lazy_engine, object_events
from earsight_server.inference.detector import Detector
from earsight_server.inference.image_text import ImageText
from earsight_server.media.decode import TimedFrame, decode_file
from earsight_server.runtime.bundle import default_folder


def pictures(path: Path, still: bool) -> Iterator[TimedFrame]:
    first = None
    for each in decode_file(path):
        if isinstance(each.frame, av.VideoFrame):
            first = first or each.frame
            yield each._replace(frame=first) if still else each


def cpu_seconds(work: Callable[[], object]) -> float:
    began = time.process_time()
    work()
    return time.process_time() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video", type=Path, help="from a busy, fixed camera")
    parser.add_argument("--models", type=Path, default=default_folder(), metavar="DIR")
    args = parser.parse_args()
    [last] = deque(pictures(args.video, False), 1)
    decoding = cpu_seconds(lambda: deque(pictures(args.video, False), 0))
    with closing(lazy_engine(args.models)) as engine:
        engine.model(Detector), engine.model(ImageText)
        for name, still in (("still", True), ("busy", False)):
            spent = cpu_seconds(partial(object_events, engine, pictures(args.video, still)))
            print(f"{name}: {(spent - decoding) / last.time:.1%} of one core")


if __name__ == "__main__":
    main()
