"""How long the command takes: to start, on each file alone, and on all of them together."""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from earsight_server.runtime.bundle import default_folder


def report(name: str, *arguments: object) -> None:
    """The CPU time includes that of the server that it starts."""
    began, before = time.monotonic(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run([sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL, check=True)
    cpu = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    print(f"{name}: {time.monotonic() - began:.2f} s, and {cpu:.2f} s of CPU", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--models", type=Path, default=default_folder(), metavar="DIR")
    args = parser.parse_args()
    report("import earsight", "-c", "import earsight")
    report("earsight --help", "-m", "earsight", "--help")
    with tempfile.TemporaryDirectory() as folder:
        watch = ["-m", "earsight", "watch", "--models", args.models, "--overwrite"]
        for path in args.files:
            report(path.name, *watch, "--subtitles", folder, path)
        report("All together", *watch, "--subtitles", folder, *args.files)


if __name__ == "__main__":
    main()
