"""`earsight describe`"""

import argparse
import json
from pathlib import Path

from .client import DEFAULT_ADDRESS
from .display import printable
from .flags import add_server_flags, connector


def main(parser: argparse.ArgumentParser, argv: list[str]) -> None:
    add, view = parser.add_argument, parser.add_mutually_exclusive_group(required=True)
    view.add_argument("image", type=Path, nargs="?", metavar="IMAGE", help="a JPEG, PNG or WebP")
    view.add_argument("--camera", metavar="NAME", help="one of the server's cameras")
    add_server_flags(parser)
    add("--ask", default="", metavar="QUESTION", help="answer this, in place of a description")
    add("--brief", action="store_true", help="one short sentence")
    add("--detail", action="store_true", help="read it in tiles: slower, but sees small print")
    add("--json", action="store_true", help="print the text and the view's condition as JSON")
    args = parser.parse_args(argv)
    if args.camera:
        args.server = args.server or DEFAULT_ADDRESS
    image = args.image.read_bytes() if args.image else None
    with connector(args) as connect, connect() as client:
        reply = client.describe(
            image, camera=args.camera, question=args.ask, brief=args.brief, detail=args.detail
        )
    print(json.dumps(reply._asdict()) if args.json else printable(reply.text))
