"""`earsight watch`"""

import argparse
import os
import sys
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from earsight.client import Client
from earsight.errors import EarsightError
from earsight.media import Options, SoundOptions
from earsight.output.destinations import Destination, require_safe, require_writable
from earsight.output.display import ProgressLine
from earsight.sources.folders import Listed, list_files
from earsight.sources.opening import is_path, name_of, open_source
from earsight_protos.limits import MAX_TOP_SCORES

from .batch import Batch
from .flags import (
    add_capture_flags,
    add_mute_flag,
    add_server_flags,
    add_speech_flags,
    connector,
    wants_speech,
)
from .watcher import NOTHING, Output, Watcher

WHERE = """WHERE is a .srt or .vtt file. For several sources it is a folder, `srt` or `vtt` for a \
file beside each, or a pattern such as 'subtitles/{name}.en.vtt'. Both flags may be repeated."""


def _pair(text: str) -> tuple[str, float]:
    try:
        label, score = text.rsplit("=", 1)
        return label, float(score)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not like Dog=0.5") from None


def _add_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    about = "files or folders; or one URL, capture device, or - for standard input"
    add("sources", nargs="+", metavar="SOURCE", help=about)
    add_server_flags(parser)
    add_capture_flags(parser)
    add("--json", action="store_true", help="print every event, as one JSON object a line")
    add_speech_flags(parser, "write down what is said (default: only with --subtitles)")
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

    add = parser.add_argument_group("subtitles", WHERE).add_argument
    about = "also write dialogue, sounds and descriptions as subtitles"
    add("--subtitles", action="append", default=[], metavar="WHERE", help=about)
    about = "write the descriptions here, and not among the subtitles"
    add("--descriptions", action="append", default=[], metavar="WHERE", help=about)
    about = "replace the files that are named after their sources (default: keep them)"
    add("--overwrite", action="store_true", help=about)


def main(parser: argparse.ArgumentParser, argv: list[str]) -> None:
    _add_flags(parser)
    args = parser.parse_intermixed_args(argv)
    if not 0 <= args.top_scores <= MAX_TOP_SCORES:
        parser.error(f"--top-scores must be from 0 to {MAX_TOP_SCORES}")
    first, *more = args.sources
    if more and not all(map(is_path, args.sources)):
        # No word is quoted: a space in a password splits its URL.
        parser.error("a URL, a device or - is watched alone; put the URL in quotes")
    several = bool(more) or (is_path(first) and os.path.isdir(first))
    if several:
        timed = args.subtitles or args.descriptions  # A folder's cover.jpg needs no subtitles.
        files, others = list_files(args.sources, with_images=not timed)
        if not files:
            raise EarsightError(f"there is no video or audio in {', '.join(args.sources)}")
    else:
        files = [Listed(Path(first if is_path(first) else name_of(first)), Path(name_of(first)))]
    try:
        outputs = _outputs(args, files, several)
    except ValueError as error:
        parser.error(str(error))

    opener = partial(
        open_source,
        realtime=args.realtime,
        microphone=args.microphone,
        camera_certificate=args.camera_certificate,
        size=args.size,
    )
    with ExitStack() as stack:

        def connect() -> Client:
            return stack.enter_context(stack.enter_context(connector(args))())

        hopes_for_speech = bool(args.subtitles) and args.speech is None
        watcher = Watcher(connect, _options(args), hopes_for_speech, args.json)
        if several:
            Batch(watcher, opener, files, others).run(outputs)
            return
        if kept := next((each.path for each in outputs[0] if each.is_kept), None):
            raise EarsightError(f"{kept} is there already: add --overwrite to replace it")
        source = opener(first)
        if not watcher.watch(source, outputs[0], ProgressLine(source.seconds, not source.live)):
            print(NOTHING, file=sys.stderr)


def _options(args: argparse.Namespace) -> Options:
    return Options(
        captioner=args.captioner,
        sounds=SoundOptions(args.sound, dict(args.threshold), args.top_scores, args.mute),
        objects=args.object or args.objects,
        speech=wants_speech(args),
        language=args.language if wants_speech(args) else "",
        overlapping=args.overlapping,
        verbosity=args.verbosity,
        rotate=args.rotate,
        mirror=args.mirror,
    )


def _outputs(args: argparse.Namespace, files: list[Listed], several: bool) -> list[list[Output]]:
    """Those of each source."""
    wanted = [Destination.parse(text, False, several) for text in args.subtitles]
    wanted += [Destination.parse(text, True, several) for text in args.descriptions]
    outputs: list[list[Output]] = [[] for _ in files]
    for where in dict.fromkeys(wanted):
        may_replace = where.is_named or args.overwrite
        for own, path in zip(outputs, where.paths(files), strict=True):
            if not (several and where.is_beside):  # There, a folder fails only its own files.
                require_writable(path, may_make_folders=not where.is_named)
            own.append(Output(path, where, is_kept=not may_replace and os.path.lexists(path)))
    require_safe((each.path for own in outputs for each in own), files)
    return outputs
