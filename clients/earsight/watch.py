"""`earsight watch`"""

import argparse
import sys
from contextlib import ExitStack

from earsight_protos.limits import MAX_TOP_SCORES

from .client import Client
from .display import readable
from .local import local_server
from .media import SoundOptions
from .sources import open_source


def _pair(text: str) -> tuple[str, float]:
    try:
        label, score = text.rsplit("=", 1)
        return label, float(score)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not like Dog=0.5") from None


def main(parser: argparse.ArgumentParser, argv: list[str]) -> None:
    add = parser.add_argument
    add("source", metavar="SOURCE", help="a file, a URL, a capture device, or - for standard input")
    add("--server", metavar="HOST:PORT", help="use this server, instead of starting one")
    add("--json", action="store_true", help="print every event, as one JSON object a line")
    add("--realtime", action="store_true", help="play the source at its own pace, as if live")
    about = "vlm (the default), adl, birrnn, scn, or another in the bundle"
    add("--captioner", metavar="NAME", default="", help=about)
    about = "with birrnn and a file: tell every likely span, though they overlap"
    add("--overlapping", action="store_true", help=about)
    add("--models", metavar="DIR", help="the bundle's folder, when no --server is given")
    about = "tell only this sound and its kinds; may be repeated"
    add("--sound", action="append", default=[], metavar="LABEL", help=about)
    about = "the score from 0 to 1 that a sound needs; may be repeated"
    add("--threshold", type=_pair, action="append", default=[], metavar="LABEL=SCORE", help=about)
    about = "print the N highest raw sound scores for every 0.25 s"
    add("--top-scores", type=int, default=0, metavar="N", help=about)
    args = parser.parse_args(argv)
    if not 0 <= args.top_scores <= MAX_TOP_SCORES:
        parser.error(f"--top-scores must be from 0 to {MAX_TOP_SCORES}")
    if args.server and args.models:
        parser.error("--models is for a server that `watch` starts, so it cannot go with --server")

    source = open_source(args.source, args.realtime)
    sounds = SoundOptions(args.sound, dict(args.threshold), args.top_scores)
    said: dict[int, str] = {}
    shown = False
    with ExitStack() as stack:
        flags = [f"--models={args.models}"] if args.models else []
        client = stack.enter_context(
            Client(args.server or stack.enter_context(local_server(flags)))
        )
        for event in client.stream(
            source.chunks,
            live=source.live,
            name=source.name,
            captioner=args.captioner,
            sounds=sounds,
            overlapping=args.overlapping,
        ):
            if line := event.to_json() if args.json else readable(event, source.live, said):
                print(line, flush=True)
                shown = True
    if not shown:
        print("Nothing was seen, and no known sound was heard.", file=sys.stderr)
