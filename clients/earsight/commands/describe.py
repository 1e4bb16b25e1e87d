"""`earsight describe`"""

import argparse
import json
import os
from pathlib import Path

from earsight.client import DEFAULT_ADDRESS
from earsight.errors import EarsightError
from earsight.output.display import printable
from earsight_protos.limits import MAX_MESSAGE_BYTES
from earsight_protos.media.images import SENT_SIDE, BadImage, image_to_jpeg, read_image
from earsight_protos.media.urls import may_hold_password

from .flags import add_server_flags, connector

ROOM_FOR_QUESTION = 4096  # Bytes.


def main(parser: argparse.ArgumentParser, argv: list[str]) -> None:
    add, view = parser.add_argument, parser.add_mutually_exclusive_group(required=True)
    about = "a JPEG, PNG, WebP, HEIC, AVIF, GIF, BMP or TIFF"
    view.add_argument("image", nargs="?", metavar="IMAGE", help=about)
    view.add_argument("--camera", metavar="NAME", help="one of the server's cameras")
    add_server_flags(parser)
    add("--ask", default="", metavar="QUESTION", help="answer this, in place of a description")
    add("--brief", action="store_true", help="one short sentence")
    add("--detail", action="store_true", help="look closer, and add any print to a description")
    add(
        "--json",
        action="store_true",
        help="print the text, the view's condition, the outcome and boxes",
    )
    args = parser.parse_args(argv)
    if args.camera:
        args.server = args.server or DEFAULT_ADDRESS
    image = _image_to_send(args.image) if args.image else None
    with connector(args) as connect, connect() as client:
        reply = client.describe(
            image, camera=args.camera, question=args.ask, brief=args.brief, detail=args.detail
        )
    values = reply._asdict() | {"outcome": reply.outcome, "boxes": reply.boxes}
    print(json.dumps(values) if args.json else printable(reply.text))


def _image_to_send(path: str) -> bytes:
    if may_hold_password(path) and not os.path.exists(path):
        raise EarsightError("there is no such file; a URL is for `earsight watch`")
    data = Path(path).read_bytes()
    if len(data) < MAX_MESSAGE_BYTES - ROOM_FOR_QUESTION:
        return data
    try:  # As an uncompressed photograph often is, it is too large for one message.
        return image_to_jpeg(read_image(data, SENT_SIDE))
    except BadImage as error:
        raise EarsightError(f"{path} {error}") from None
