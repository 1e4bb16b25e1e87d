"""`earsight subscribe`"""

import argparse
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

import grpc

from earsight.client import Client
from earsight.errors import EarsightError
from earsight.events import Event
from earsight.kinds import SPANS
from earsight.output.display import ProgressLine, show
from earsight.requests import Filter

from .flags import add_mute_flag, add_server_flags, connector

RETRY_SECONDS = 1.0


def main(parser: argparse.ArgumentParser, argv: list[str]) -> None:
    add = parser.add_argument
    add("camera", metavar="CAMERA", nargs="?", help="its name; without one, they are listed")
    add_server_flags(parser, may_start=False)
    add("--json", action="store_true", help="print every event, as one JSON object a line")
    add("--after", default="", metavar="SEQ", help="begin with the events since this one")
    many: dict[str, Any] = {"action": "append", "default": []}
    add("--type", choices=SPANS, help="only this kind", **many)
    add("--sound", metavar="LABEL", help="of the sounds, only this one and its kinds", **many)
    add("--dangers", action="store_true", help="of the sounds, only dangers")
    add("--min-score", type=float, default=0, metavar="S", help="for sounds, scenes and objects")
    add("--word", help="of the captions, only those that hold this", **many)
    add("--object", metavar="LABEL", help="of the objects, only this one and its kinds", **many)
    add("--zone", metavar="NAME", help="of the objects, only those that enter this zone", **many)
    add_mute_flag(parser)
    parser.epilog = "Dangers and statuses pass every filter. Only --mute turns a danger off."
    add("--frame", metavar="SEQ", help="write that event's JPEG, or with `now` the present one")
    args = parser.parse_args(argv)
    only = Filter(
        args.type,
        args.sound,
        args.dangers,
        args.min_score,
        args.word,
        args.mute,
        args.object,
        args.zone,
    )
    with connector(args) as connect:
        if args.camera and not args.frame:
            events = _resumed(connect, args.camera, args.after, only)
            show(events, args.json, True, ProgressLine(None, False))
        with connect() as client:
            if args.camera:
                sys.stdout.buffer.write(client.frame(args.camera, args.frame.removeprefix("now")))
                return
            cameras = client.cameras()
    for name, up in cameras.items():
        print(name, "up" if up else "down")
    if not cameras:
        print("The server's configuration lists no cameras.", file=sys.stderr)


def _resumed(connect: Callable[[], Client], camera: str, seq: str, only: Filter) -> Iterator[Event]:
    """A server that has answered once is waited for."""
    answered = lost = False
    while True:
        try:
            with connect() as client:
                for event in client.subscribe(camera, after=seq, only=only):
                    if lost:
                        print("The server is back.", file=sys.stderr)
                    answered, lost, seq = True, False, event.seq
                    yield event
        except EarsightError as error:
            if not (answered and error.code == grpc.StatusCode.UNAVAILABLE):
                raise
            if not lost:
                print("The server is lost. Trying again.", file=sys.stderr)
            lost = True
        time.sleep(RETRY_SECONDS)
