"""The `earsight` command. Subcommands are entry points, loaded only when called."""

import argparse
import logging
import os
import sys
from collections.abc import Callable
from contextlib import nullcontext
from importlib import metadata
from typing import NoReturn

from earsight.errors import EarsightError
from earsight_protos.media.urls import may_hold_password

from .interrupts import INTERRUPTED, prompt_exit

SUMMARIES = {
    "watch": "print what is seen and heard in a source",
    "glasses": "speak what a camera and a microphone take in",
    "subscribe": "print the events of a server's camera",
    "history": "list, search or sum up what a server's cameras have stored",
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


class _Parser(argparse.ArgumentParser):
    """An argument parser that keeps URLs out of its errors.

    Its errors quote the arguments, and a URL in the wrong place still holds its password."""

    def error(self, message: str) -> NoReturn:
        words = sys.argv[1:]
        if any(may_hold_password(word) for word in words) and "unrecognized" in message:
            # A space in a password splits the URL, so any of the words may be a piece of it.
            message = "unrecognized arguments: check the flags, and put the URL in quotes"
        super().error(_without_urls(message))


def _without_urls(message: str) -> str:
    for word in filter(may_hold_password, sys.argv[1:]):
        value = word.partition("=")[2] if word.startswith("-") else word
        if may_hold_password(value) and not os.path.exists(value):
            for spelling in (repr(value)[1:-1], value, os.path.normpath(value)):
                message = message.replace(spelling, "<a URL>")
    return message


def main() -> None:
    commands = {point.name: point for point in metadata.entry_points(group="earsight.commands")}
    parser = _Parser(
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
        own = _Parser(f"earsight {name}", description=SUMMARIES.get(name))
        # Those with extras have processes and files to clear away, however long that takes.
        with nullcontext() if commands[name].extras else prompt_exit():
            _load(commands[name])(own, sys.argv[2:])
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Or the last flush fails.
    except (EarsightError, OSError, ValueError) as error:
        sys.exit(f"earsight: {_without_urls(str(error))}")


def _load(command: metadata.EntryPoint) -> Callable[[argparse.ArgumentParser, list[str]], None]:
    try:
        return command.load()
    except ModuleNotFoundError as error:
        raise EarsightError(
            f"`{command.name}` needs {error.name}. In Earsight's source folder, run: "
            f'pip install ".[{",".join(command.extras)}]"'
        ) from error
