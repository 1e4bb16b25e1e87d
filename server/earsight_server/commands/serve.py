"""`earsight serve`"""

import argparse
import asyncio
import logging
import os
import shlex
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from earsight_protos.bundle_pb2 import Manifest
from earsight_server import logs
from earsight_server.config.settings import Settings
from earsight_server.errors import BadSetup
from earsight_server.pipeline.audio.labels import taught_labels
from earsight_server.runtime.bundle import FORMAT, MANIFEST, read_manifest
from earsight_server.runtime.memory import freeze_modules
from earsight_server.runtime.migration import OLDEST_FORMAT
from earsight_server.serving.backend import Backend
from earsight_server.serving.loading import open_reloader
from earsight_server.serving.local_backend import SWITCH_SECONDS, LocalBackend
from earsight_server.transports.server import serving

log = logging.getLogger(__name__)


def main(parser: argparse.ArgumentParser, argv: list[str]) -> None:
    add = parser.add_argument
    add("--host", metavar="H", help="the address to listen on (default: 127.0.0.1)")
    add("--port", type=int, metavar="P", help="for gRPC (default: 50051; 0 picks a free one)")
    add("--metrics-port", type=int, metavar="P", help="for Prometheus (default: 9464)")
    add("--page-port", type=int, metavar="P", help="for the page (default: 8464)")
    add("--config", type=Path, metavar="FILE", help="a TOML file of settings")
    add("--device", choices=["auto", "cpu", "cuda"])
    add("--models", type=Path, metavar="DIR", help="the bundle's folder")
    about = "how many busy cameras get video (default: measured; 0 means no limit)"
    add("--capacity", type=float, metavar="N", help=about)
    add("--log-format", choices=["text", "json"])
    about = "a proxy provides TLS and authentication, so listen beyond loopback without them"
    add("--behind-proxy", action="store_true", default=None, help=about)
    # For `watch`: no page, no metrics, no chatter, and exit when standard input closes.
    add("--private", action="store_true", help=argparse.SUPPRESS)
    flags = vars(parser.parse_args(argv))
    private = flags.pop("private")
    if private:  # Its one client is its owner.
        flags = flags | {"capacity": 0, "idle_seconds": 1e9, "max_megabits": 1e9}
    settings = Settings.load(flags.pop("config"), flags)
    logs.configure(settings.log_format, logging.WARNING if private else logging.INFO)
    if settings.tls:
        settings.tls.context()  # A fault in its files should not wait for the models.
    with _backend(settings) as backend:
        asyncio.run(_serve(backend, settings, private))


@contextmanager
def _backend(settings: Settings) -> Iterator[Backend]:
    if settings.ray:
        try:
            from earsight_server.serving.cluster.ray_backend import RayBackend
        except ModuleNotFoundError as error:
            line = 'In Earsight\'s source folder, run: pip install ".[cpu,ray]"'
            raise BadSetup(f"`[ray]` needs {error.name}. {line}") from error
        with closing(RayBackend(settings)) as remote:
            yield remote
        return
    if not (settings.models / MANIFEST).exists():
        log.warning("Building the model bundle. This happens once, and takes a few minutes.")
        if code := _export(settings.models, "--if-missing", "--device", settings.device):
            raise SystemExit(code)
    elif OLDEST_FORMAT <= read_manifest(settings.models).format < FORMAT:
        _upgrade(settings.models)
    freeze_modules()
    with closing(open_reloader(settings)) as reloader:
        sys.setswitchinterval(SWITCH_SECONDS)
        yield LocalBackend(reloader, settings)


def _upgrade(folder: Path) -> None:
    """If that cannot be done, the bundle is served as it is."""
    if find_spec("torch") and os.access(folder, os.W_OK):
        log.warning("Upgrading the model bundle. This happens once, and takes a few minutes.")
        if not _export(folder, "--upgrade"):
            return
    log.warning(
        "The bundle is from an earlier release. It gives captions and sounds; for objects and "
        "most questions, run `earsight export --upgrade --models %s`.",
        shlex.quote(str(folder)),
    )


def _export(folder: Path, *flags: str) -> int:
    """In a child process, so that the server never holds torch."""
    command = [sys.executable, "-m", "earsight", "export", "--models", str(folder), *flags]
    return subprocess.call(command, stdin=subprocess.DEVNULL, stdout=sys.stderr)


async def _serve(backend: Backend, settings: Settings, private: bool) -> None:
    stopped = asyncio.Event()
    stop = partial(asyncio.get_running_loop().call_soon_threadsafe, stopped.set)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop())
    if private:
        threading.Thread(target=_when_input_closes, args=[stop], daemon=True).start()
    async with serving(backend, settings, web=not private) as addresses:
        log.info("%s", _hears(backend.manifest))
        if isinstance(backend, LocalBackend) and settings.capacity != 0:
            log.info("Capacity: %g busy cameras, and more that are still", backend.capacity)
        log.info("Metrics at %s", addresses.metrics)
        log.info("The page is at %s", addresses.page)
        print(f"Listening on {addresses.grpc}", flush=True)
        await stopped.wait()
        log.info("Stopping")


def _hears(manifest: Manifest) -> str:
    sound, taught = manifest.sound, len(taught_labels(manifest))
    text = f"Sound model {sound.name}: {len(sound.labels)} labels"
    text += f", and {taught} taught" if taught else ""
    if sound.source or sound.custom:
        return text
    return f"{text}. `earsight export yamnet` gives it 521, and it then misses fewer dangers"


def _when_input_closes(stop: Callable[[], object]) -> None:
    while os.read(sys.stdin.fileno(), 1):
        pass
    stop()
