"""Scores arrivals and departures on two of Intel's sample videos (CC BY 4.0), from
https://github.com/intel-iot-devkit/sample-videos. The spans are model-labelled, within 2 s."""

import argparse
from contextlib import closing
from pathlib import Path

from benchmarks.support.objects import lazy_engine, object_events
from earsight_protos import earsight_pb2 as pb
from earsight_server.media.decode import decode_file
from earsight_server.runtime.bundle import default_folder

VISITS = {
    "one-by-one-person-detection.mp4": (
        "person",
        [(8, 19), (24, 45), (52, 69), (76, 87), (94, 119), (124, 135)],
    ),
    "car-detection.mp4": ("car", [(4.5, 8.5), (15, 18.5), (15, 18.5), (25, 28)]),
}
ON_TIME_SECONDS = 1.0


def score(events: list[pb.Object], label: str, visits: list[tuple[float, float]]) -> None:
    """An opening's `end` is when it was told. A visit takes the earliest event that overlaps it."""
    told_at = {each.id: each.end for each in events if not each.final}
    left = sorted((each for each in events if each.final), key=lambda each: told_at[each.id])
    delays = []
    for start, end in visits:
        fitting = (e for e in left if e.label == label and e.start < end and start < e.end)
        if event := next(fitting, None):
            left.remove(event)
            delays.append(told_at[event.id] - start)
            print(f"  {start}-{end}: {event.start:.1f}-{event.end:.1f}, told {delays[-1]:+.1f} s")
        else:
            print(f"  {start}-{end}: missed")
    for event in left:
        print(f"  other: {event.label} {event.start:.1f}-{event.end:.1f}")
    on_time = sum(delay <= ON_TIME_SECONDS for delay in delays)
    print(f"  {len(delays)} of {len(visits)} found, {on_time} on time, {len(left)} other")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="that holds the two videos")
    parser.add_argument("--models", type=Path, default=default_folder(), metavar="DIR")
    args = parser.parse_args()
    with closing(lazy_engine(args.models)) as engine:
        for name, (label, visits) in VISITS.items():
            print(name)
            score(object_events(engine, decode_file(args.folder / name)), label, visits)


if __name__ == "__main__":
    main()
