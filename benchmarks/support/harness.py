"""What the benchmarks share: a server to measure, a process's memory, and the machine's name."""

import argparse
import platform
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import psutil
import torch

from earsight.commands.local_server import local_server
from earsight_server.config.settings import Settings
from earsight_server.runtime.bundle import default_folder

THREADS = Settings().threads


class Server(NamedTuple):
    address: str
    process: psutil.Process


def add_server_flags(parser: argparse.ArgumentParser, plot: bool = True) -> None:
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--models", type=Path, default=default_folder(), metavar="DIR")
    if plot:
        parser.add_argument("--plot", type=Path, metavar="FILE", help="draw the results")


@contextmanager
def served(args: argparse.Namespace) -> Iterator[Server]:
    others = set(psutil.Process().children())
    with local_server(["--device", args.device, "--models", str(args.models)]) as address:
        [process] = set(psutil.Process().children()) - others
        yield Server(address, process)


def cpu_seconds(pid: int) -> float:
    return sum(psutil.Process(pid).cpu_times()[:2])


class PeakMemory:
    """The most resident memory that a process holds within a `with` block."""

    def __init__(self, pid: int) -> None:
        self.gb = 0.0
        self._process, self._ended = psutil.Process(pid), threading.Event()
        self._thread = threading.Thread(target=self._watch)

    def __enter__(self) -> "PeakMemory":
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._ended.set()
        self._thread.join()

    def _watch(self) -> None:
        with suppress(psutil.NoSuchProcess):
            while not self._ended.wait(0.1):
                self.gb = max(self.gb, self._process.memory_info().rss / 1e9)


def machine(device: str) -> str:
    cpu = torch.cpu.get_capabilities()
    features = [name for name in ("avx2", "avx512_f", "avx512_vnni", "neon") if cpu.get(name)]
    name = f"{THREADS} threads of {cpu.get('cpu_name', platform.machine())} ({', '.join(features)})"
    return f"{torch.cuda.get_device_name()} and {name}" if device == "cuda" else name
