"""`earsight serve`"""

import argparse
import asyncio
import logging
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path

from earsight_protos.bundle_pb2 import Manifest

from .pipeline.bundle import MANIFEST, Bundle
from .pipeline.engine import Engine
from .pipeline.vocabulary import taught_labels
from .server import serving
from .settings import Settings

log = logging.getLogger(__name__)

# Each thread that waits for the GIL wakes this often, and there can be hundreds. They all let go of
# it far sooner by themselves.
SWITCH_SECONDS = 0.05


def main(parser: argparse.ArgumentParser, argv: list[str]) -> None:
    add = parser.add_argument
    add("--host", metavar="H", help="the address to listen on (default: 127.0.0.1)")
    add("--port", type=int, metavar="P", help="for gRPC (default: 50051; 0 picks a free one)")
    add("--metrics-port", type=int, metavar="P", help="for Prometheus (default: 9464)")
    add("--page-port", type=int, metavar="P", help="for the page (default: 8464)")
    add("--config", type=Path, metavar="FILE", help="a TOML file of settings")
    add("--device", choices=["auto", "cpu", "cuda"])
    add("--models", type=Path, metavar="DIR", help="the bundle's folder")
    # For `watch`: no page, no metrics, no chatter, and exit when standard input closes.
    add("--private", action="store_true", help=argparse.SUPPRESS)
    flags = vars(parser.parse_args(argv))
    private = flags.pop("private")
    settings = Settings.load(flags.pop("config"), flags)
    if private:
        logging.getLogger(__package__).setLevel(logging.WARNING)
    if not (settings.models / MANIFEST).exists():
        _export(settings)
    bundle = Bundle.open(settings.models)
    engine = Engine.on_best_device(bundle, settings.device, settings.threads, settings.gpu_memory)
    sys.setswitchinterval(SWITCH_SECONDS)
    with closing(engine):
        asyncio.run(_serve(engine, settings, private))


def _export(settings: Settings) -> None:
    """In a child process, so that the server never holds torch."""
    log.warning("Building the model bundle. This happens once, and takes a few minutes.")
    command = [sys.executable, "-m", "earsight", "export", "--if-missing"]
    command += ["--models", str(settings.models), "--device", settings.device]
    if code := subprocess.call(command, stdin=subprocess.DEVNULL, stdout=sys.stderr):
        raise SystemExit(code)


async def _serve(engine: Engine, settings: Settings, private: bool) -> None:
    stopped = asyncio.Event()
    stop = partial(asyncio.get_running_loop().call_soon_threadsafe, stopped.set)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop())
    if private:
        threading.Thread(target=_when_input_closes, args=[stop], daemon=True).start()
    async with serving(engine, settings, web=not private) as addresses:
        log.info("%s", _hears(engine.manifest))
        log.info("Metrics at %s", addresses.metrics)
        log.info("The page is at %s", addresses.page)
        print(f"Listening on {addresses.grpc}", flush=True)
        await stopped.wait()


def _hears(manifest: Manifest) -> str:
    sound, taught = manifest.sound, len(taught_labels(manifest))
    text = f"Sound model {sound.name}: {len(sound.labels)} labels"
    text += f", and {taught} taught" if taught else ""
    return text if sound.source else f"{text}. `earsight export yamnet` gives it 521"


def _when_input_closes(stop: Callable[[], object]) -> None:
    while os.read(sys.stdin.fileno(), 1):
        pass
    stop()
