"""`earsight watch`"""

import argparse
import os
import sys
from collections.abc import Generator, Iterable
from contextlib import ExitStack, closing
from pathlib import Path

from earsight.events import Event
from earsight.media import SoundOptions
from earsight.output.display import ProgressLine, show
from earsight.output.subtitles import SUFFIXES, Subtitles
from earsight.sources.opening import open_source
from earsight_protos.limits import MAX_TOP_SCORES

from .flags import add_capture_flags, add_mute_flag, add_server_flags, connector


def _pair(text: str) -> tuple[str, float]:
    try:
        label, score = text.rsplit("=", 1)
        return label, float(score)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not like Dog=0.5") from None


def _subtitle_file(text: str) -> Path:
    if (path := Path(text)).suffix.lower() not in SUFFIXES or path.is_dir():
        raise argparse.ArgumentTypeError(f"{text!r} must be a file that ends in .vtt or .srt")
    if not (path.parent.is_dir() and os.access(path.parent, os.W_OK)):
        raise argparse.ArgumentTypeError(f"{path.parent} is not a folder that can be written to")
    return path


def main(parser: argparse.ArgumentParser, argv: list[str]) -> None:
    add = parser.add_argument
    add("source", metavar="SOURCE", help="a file, a URL, a capture device, or - for standard input")
    add_server_flags(parser)
    add_capture_flags(parser)
    add("--json", action="store_true", help="print every event, as one JSON object a line")
    about = "also write the events to a .vtt or .srt file; may be repeated"
    add("--subtitles", type=_subtitle_file, action="append", default=[], metavar="FILE", help=about)
    add("--realtime", action="store_true", help="play the source at its own pace, as if live")
    about = "vlm (the default), adl, birrnn, scn, or another in the bundle"
    add("--captioner", metavar="NAME", default="", help=about)
    about = "with birrnn and a file: tell every likely span, though they overlap"
    add("--overlapping", action="store_true", help=about)
    about = "also tell people, vehicles, animals and things as they come and go"
    add("--objects", action="store_true", help=about)
    about = "tell this object, in any words, in place of those; may be repeated"
    add("--object", action="append", default=[], metavar="LABEL", help=about)
    about = "tell only this sound, its kinds, and dangers; may be repeated"
    add("--sound", action="append", default=[], metavar="LABEL", help=about)
    add_mute_flag(parser)
    about = "the score from 0 to 1 that a sound needs; may be repeated"
    add("--threshold", type=_pair, action="append", default=[], metavar="LABEL=SCORE", help=about)
    about = "print the N highest raw sound scores for every 0.25 s"
    add("--top-scores", type=int, default=0, metavar="N", help=about)
    args = parser.parse_args(argv)
    if not 0 <= args.top_scores <= MAX_TOP_SCORES:
        parser.error(f"--top-scores must be from 0 to {MAX_TOP_SCORES}")

    source = open_source(
        args.source, args.realtime, args.microphone, args.camera_certificate, args.size
    )
    sounds = SoundOptions(args.sound, dict(args.threshold), args.top_scores, args.mute)
    progress = ProgressLine(source.seconds, not source.live)
    with ExitStack() as stack:
        connect = stack.enter_context(connector(args))
        events = stack.enter_context(connect()).stream(
            source.chunks,
            live=source.live,
            name=source.name,
            captioner=args.captioner,
            sounds=sounds,
            objects=args.object or args.objects,
            overlapping=args.overlapping,
            on_position=progress.advance,
            verbosity=args.verbosity,
            rotate=args.rotate,
            mirror=args.mirror,
        )
        if args.subtitles:
            events = stack.enter_context(closing(_subtitled(events, args.subtitles, progress)))
        stack.callback(progress.clear)
        shown = show(events, args.json, source.live, progress)
    if not shown:
        print("Nothing was seen, and no known sound was heard.", file=sys.stderr)


def _subtitled(
    events: Iterable[Event], paths: list[Path], progress: ProgressLine
) -> Generator[Event, None, None]:
    """A run that is cut short writes what it has. One that has nothing leaves old files alone."""
    subtitles, ended = Subtitles(), False
    try:
        for event in events:
            subtitles.add(event)
            yield event
        ended = True
    finally:
        for path in paths if ended or subtitles else ():
            subtitles.write(path, progress.position)
