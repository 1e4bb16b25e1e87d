"""The `earsight` command. Subcommands are entry points, loaded only when called."""

import argparse
import logging
import os
import sys
from collections.abc import Callable
from importlib import metadata

from .errors import EarsightError

SUMMARIES = {
    "watch": "print what is seen and heard in a source",
    "glasses": "speak what a camera and a microphone take in",
    "subscribe": "print the events of a server's camera",
    "describe": "describe an image or a camera's view, or ask about it",
    "serve": "run the gRPC server",
    "secure": "make a certificate and a token for a home network",
    "health": "ask the server on this machine whether it is serving",
    "export": "build the model bundle",
    "import": "make a checkpoint from weights trained elsewhere",
    "teach": "teach it your own sounds",
    "learn": "learn to caption your own camera cheaply",
    "features": "compute what the small captioners learn from",
    "train": "train a model",
    "eval": "score a model",
}


def main() -> None:
    commands = {point.name: point for point in metadata.entry_points(group="earsight.commands")}
    parser = argparse.ArgumentParser(
        "earsight",
        description="Timed captions and sound tags for live video and audio.",
        epilog="\n".join(f"  {name:11}{about}" for name, about in SUMMARIES.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=metadata.version("earsight"))
    parser.add_argument("command", choices=sorted(commands))
    name = parser.parse_args(sys.argv[1:2]).command

    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    handler = logging.StreamHandler()
    for package in ("earsight_models", "earsight_server"):
        logger = logging.getLogger(package)
        logger.handlers, logger.propagate = [handler], False
        logger.setLevel(logging.INFO)
    try:
        own = argparse.ArgumentParser(f"earsight {name}", description=SUMMARIES.get(name))
        _load(commands[name])(own, sys.argv[2:])
    except KeyboardInterrupt:
        sys.exit(130)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Or the last flush fails.
    except (EarsightError, OSError, ValueError) as error:
        sys.exit(f"earsight: {error}")


def _load(command: metadata.EntryPoint) -> Callable[[argparse.ArgumentParser, list[str]], None]:
    try:
        return command.load()
    except ModuleNotFoundError as error:
        raise EarsightError(
            f"`{command.name}` needs {error.name}. In Earsight's source folder, run: "
            f'pip install ".[{",".join(command.extras)}]"'
        ) from error
