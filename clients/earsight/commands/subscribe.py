"""`earsight subscribe`"""

import argparse
import sys
import time
from collections.abc import Callable, Iterator

import grpc

from earsight.client import Client
from earsight.errors import EarsightError
from earsight.events import Event
from earsight.kinds import SPANS
from earsight.output.display import ProgressLine, show
from earsight.requests import Filter

from .filter_flags import add_filter_flags, filter_of
from .flags import add_server_flags, connector

RETRY_SECONDS = 1.0


def main(parser: argparse.ArgumentParser, argv: list[str]) -> None:
    add = parser.add_argument
    add("camera", metavar="CAMERA", nargs="?", help="its name; without one, they are listed")
    add_server_flags(parser, may_start=False)
    add("--json", action="store_true", help="print every event, as one JSON object a line")
    add("--after", default="", metavar="SEQ", help="begin with the events since this one")
    add_filter_flags(parser, SPANS)
    parser.epilog = "Dangers and statuses pass every filter. Only --mute turns a danger off."
    add("--frame", metavar="SEQ", help="write that event's JPEG, or with `now` the present one")
    args = parser.parse_args(argv)
    with connector(args) as connect:
        if args.camera and not args.frame:
            events = _resumed(connect, args.camera, args.after, filter_of(args))
            show(events, args.json, True, ProgressLine(None, False), by_clock=True)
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
