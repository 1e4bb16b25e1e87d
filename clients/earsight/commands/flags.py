"""The flags that several commands share."""

import argparse
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from earsight.client import DEFAULT_ADDRESS, Client
from earsight.credentials import Credentials
from earsight.media import VERBOSITIES
from earsight_protos.media.devices import LARGEST, OWN_SIZE, checked_size

from .local_server import local_server


def add_server_flags(parser: argparse.ArgumentParser, may_start: bool = True) -> None:
    either = parser.add_mutually_exclusive_group()
    if may_start:
        either.add_argument("--server", metavar="HOST:PORT", help="use it, and start none")
        either.add_argument("--models", metavar="DIR", help="the bundle of the one that is started")
    else:
        about = f"default: {DEFAULT_ADDRESS}"
        either.add_argument("--server", metavar="HOST:PORT", default=DEFAULT_ADDRESS, help=about)
    add = parser.add_argument_group(
        "for a server that has TLS; its token goes in EARSIGHT_TOKEN"
    ).add_argument
    about = "its certificate, or its authority's (default: EARSIGHT_CA)"
    add("--ca", metavar="FILE", default=os.environ.get("EARSIGHT_CA"), help=about)
    add("--tls", action="store_true", help="trust the public authorities")
    add("--cert", metavar="FILE", help="this client's certificate, for mutual TLS")
    add("--key", metavar="FILE", help="and its key")


def add_mute_flag(parser: argparse.ArgumentParser) -> None:
    about = "never tell this sound, even if it is a danger; may be repeated"
    parser.add_argument("--mute", action="append", default=[], metavar="LABEL", help=about)


def add_speech_flags(parser: argparse.ArgumentParser, about: str) -> None:
    parser.add_argument("--speech", action=argparse.BooleanOptionalAction, help=about)
    about = "that of the speech, such as en or fr; implies --speech (default: it is found)"
    parser.add_argument("--language", default="", metavar="CODE", help=about)


def wants_speech(args: argparse.Namespace) -> bool:
    return bool(args.language) if args.speech is None else args.speech


def flag_type(read: Callable[[str], object]) -> Callable[[str], object]:
    """argparse would put a message of its own in place of the reader's."""

    def value(text: str) -> object:
        try:
            return read(text)
        except ValueError as error:
            raise argparse.ArgumentTypeError(str(error)) from None

    return value


def add_capture_flags(parser: argparse.ArgumentParser, size: str = OWN_SIZE) -> None:
    add = parser.add_argument
    about = "with a camera: default, another of the system's names, or FORMAT:NAME"
    add("--microphone", default="", metavar="DEVICE", help=about)
    about = f"a webcam's size: WIDTHxHEIGHT, {LARGEST}, or its own {OWN_SIZE} (default: {size})"
    add("--size", type=flag_type(checked_size), default=size, help=about)
    about = "trust an rtsps, rtmps or https camera that shows this certificate (PEM)"
    add("--camera-certificate", metavar="FILE", help=about)
    about = "quiet tells only dangers and faults; brief, a caption every 15 s at most"
    add("--verbosity", choices=VERBOSITIES, default="normal", help=about)
    about = "turn the picture clockwise, whatever its metadata says"
    add("--rotate", type=int, choices=[0, 90, 180, 270], help=about)
    add("--mirror", action="store_true", help="swap left and right, whatever its metadata says")


@contextmanager
def connector(args: argparse.Namespace) -> Iterator[Callable[[], Client]]:
    """Makes clients of the server that was named, or else of one that runs for as long as this."""
    if args.server:
        token = os.environ.get("EARSIGHT_TOKEN", "")
        credentials = Credentials(token, args.ca, args.tls, args.cert, args.key)
        yield partial(Client, args.server, credentials)
        return
    with local_server([f"--models={args.models}"] if args.models else []) as address:
        yield partial(Client, address)
