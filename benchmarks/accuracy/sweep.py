"""Runs files under several values of one threshold, and counts the events of each."""

import argparse
import json
from collections import Counter
from contextlib import closing
from pathlib import Path

from earsight_protos.flat import event_of
from earsight_server.config.tuning import TUNING
from earsight_server.events.kinds import kind_of
from earsight_server.inference.registry import load_engine
from earsight_server.pipeline.stream import run_file
from earsight_server.runtime.bundle import Bundle, default_folder
from earsight_server.runtime.device import Device, usable_cores


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("setting", help="a field of Tuning, such as sounds.pause_seconds")
    parser.add_argument("values", type=json.loads, nargs="+", metavar="VALUE")
    parser.add_argument("--files", type=Path, nargs="+", required=True, metavar="FILE")
    parser.add_argument("--models", type=Path, default=default_folder(), metavar="DIR")
    args = parser.parse_args()
    try:
        tunings = [TUNING.changed(args.setting, value) for value in args.values]
    except (AttributeError, TypeError):
        parser.error(f"there is no setting {args.setting}: see earsight_server/config/tuning.py")
    with closing(load_engine(Bundle.open(args.models), Device(threads=usable_cores()))) as engine:
        for value, tuning in zip(args.values, tunings, strict=True):
            told = (each for path in args.files for each in run_file(engine, path, tuning=tuning))
            events = (event for event in map(event_of, told) if getattr(event, "final", False))
            counts = Counter(
                "retracted" if getattr(event, "retracted", False) else kind_of(event).name
                for event in events
            )
            print(f"{args.setting} = {value}: {dict(sorted(counts.items()))}")


if __name__ == "__main__":
    main()
