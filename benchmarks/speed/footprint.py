"""Measures the export, the server's start and memory, and `earsight watch` on the given files."""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import av
import psutil

EARSIGHT = [sys.executable, "-m", "earsight"]
CAPTIONERS = ("vlm", "adl", "birrnn", "scn")


def run(command: list[str], watched: int | None = None) -> tuple[float, float]:
    """The command's seconds, and the peak GB of it or of the process `watched`."""
    began, peak = time.perf_counter(), 0
    with psutil.Popen(command, stdout=subprocess.DEVNULL) as process:
        measured = psutil.Process(watched or process.pid)
        while process.poll() is None:
            peak = max(peak, measured.memory_info().rss)
            time.sleep(0.05)
    if process.returncode:
        sys.exit(f"{' '.join(command)} failed")
    return time.perf_counter() - began, peak / 1e9


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--models", help="use this bundle, and do not time an export")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        models = ["--models", args.models or scratch]
        if not args.models:
            seconds, peak = run([*EARSIGHT, "export", *models])
            size = sum(path.stat().st_size for path in Path(scratch).rglob("*")) / 1e6
            print(f"export: {seconds:.0f} s, {peak:.1f} GB at peak, a bundle of {size:.0f} MB")

        began = time.perf_counter()
        serve = [*EARSIGHT, "serve", "--port", "0", "--metrics-port", "0", *models]
        with subprocess.Popen(serve, stdout=subprocess.PIPE, text=True) as server:
            try:
                assert server.stdout
                address = server.stdout.readline().split()[-1]
                print(f"server: ready in {time.perf_counter() - began:.1f} s")
                for path in args.files:
                    watch = [*EARSIGHT, "watch", str(path)]
                    served, peak = run([*watch, "--server", address], server.pid)
                    alone, _ = run([*watch, *models])
                    with av.open(path) as container:
                        length = (container.duration or 0) / av.time_base
                    print(
                        f"{path.name} ({length:.0f} s): {length / served:.1f}x real time with "
                        f"--server, {length / alone:.1f}x with its own; server {peak:.2f} GB"
                    )
                    for name in CAPTIONERS:
                        before = sum(psutil.Process(server.pid).cpu_times()[:2])
                        run([*watch, "--server", address, "--captioner", name])
                        used = sum(psutil.Process(server.pid).cpu_times()[:2]) - before
                        print(f"  {name}: {used:.1f} s of the server's CPU")
            finally:
                server.terminate()


if __name__ == "__main__":
    main()
