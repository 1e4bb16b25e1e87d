"""`earsight history`"""

import argparse
import json
import sys
from itertools import islice

from earsight.kinds import SPANS
from earsight.output.display import printable, stored_line
from earsight.times import EXAMPLES, read_time

from .filter_flags import add_filter_flags, filter_of
from .flags import add_server_flags, connector, flag_type

LATEST, BEST = 200, 20  # How many are shown of all time, and of a search's results.


def main(parser: argparse.ArgumentParser, argv: list[str]) -> None:
    add = parser.add_argument
    add("camera", metavar="CAMERA", nargs="?", default="", help="default: all")
    add_server_flags(parser, may_start=False)
    add("--since", type=flag_type(read_time), metavar="TIME", help=f"such as {EXAMPLES}")
    add("--until", type=flag_type(read_time), metavar="TIME", help="a day means its start")
    either = parser.add_mutually_exclusive_group().add_argument
    either("--search", metavar="TEXT", help="by meaning and by words; the best match comes first")
    either("--summary", action="store_true", help="a few lines (default: of the last 24 hours)")
    about = f"the latest or best so many (default: {LATEST} without --since; {BEST} of a search)"
    add("--limit", type=_count, metavar="N", help=about)
    add("--json", action="store_true", help="print each event as one JSON object a line")
    add_filter_flags(parser, [*SPANS, "status"])
    parser.epilog = "A filter for one kind of event leaves out the others, unless --type has them."
    args = parser.parse_args(argv)
    if args.search is not None and not args.search.strip():
        parser.error("--search needs some words")
    with connector(args) as connect, connect() as client:
        chosen = {"since": args.since, "until": args.until, "only": filter_of(args)}
        if args.summary:
            lines = client.summary(args.camera, **chosen)
            summary = json.dumps({"type": "summary", "lines": lines})
            print(summary if args.json else "\n".join(map(printable, lines)))
            return
        limit = args.limit or (BEST if args.search else None if args.since else LATEST)
        events = client.history(
            args.camera, search=args.search or "", oldest_first=not limit, **chosen
        )
        shown = [*islice(events, limit)][:: 1 if args.search else -1] if limit else events
        count = 0
        for count, event in enumerate(shown, 1):  # noqa: B007
            print(event.to_json() if args.json else stored_line(event, not args.camera))
        if not count:
            print("Nothing was found.", file=sys.stderr)
        elif not args.limit and next(events, None):
            more = "--limit" if args.search else "--since or --limit"
            print(f"These are {count} of more. For the rest, give {more}.", file=sys.stderr)


def _count(text: str) -> int:
    if not (text.isdecimal() and 0 < int(text) < sys.maxsize):
        raise argparse.ArgumentTypeError("it must be a whole number above 0")
    return int(text)
