"""The flags that several commands share."""

import argparse
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial

from .client import DEFAULT_ADDRESS, Client
from .local import local_server
from .media import VERBOSITIES


def add_server_flags(parser: argparse.ArgumentParser, may_start: bool = True) -> None:
    either = parser.add_mutually_exclusive_group()
    if may_start:
        either.add_argument("--server", metavar="HOST:PORT", help="use it, and start none")
        either.add_argument("--models", metavar="DIR", help="the bundle of the one that is started")
    else:
        about = f"default: {DEFAULT_ADDRESS}"
        either.add_argument("--server", metavar="HOST:PORT", default=DEFAULT_ADDRESS, help=about)


def add_wearer_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    about = "with a camera: an ALSA name such as default, or FORMAT:NAME"
    add("--microphone", default="", metavar="DEVICE", help=about)
    about = "quiet tells only dangers and faults; brief, a caption every 15 s at most"
    add("--verbosity", choices=VERBOSITIES, default="normal", help=about)
    about = "turn the picture clockwise, whatever its metadata says"
    add("--rotate", type=int, choices=[0, 90, 180, 270], help=about)
    add("--mirror", action="store_true", help="swap left and right, whatever its metadata says")


@contextmanager
def connector(args: argparse.Namespace) -> Iterator[Callable[[], Client]]:
    """Makes clients of the server that was named, or else of one that runs for as long as this."""
    flags = [f"--models={args.models}"] if getattr(args, "models", None) else []
    with nullcontext(args.server) if args.server else local_server(flags) as address:
        yield partial(Client, address)
