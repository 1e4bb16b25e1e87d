"""`earsight glasses`"""

import argparse

from earsight.glasses.capture import Capture
from earsight.glasses.session import Session
from earsight.glasses.voice import Voice
from earsight.media import StreamOptions
from earsight_protos.media.devices import LARGEST
from earsight_protos.media.orientation import Orientation

from .flags import add_capture_flags, add_server_flags, add_speech_flags, connector, wants_speech
from .keyboard import reading_commands

DEFAULT_FPS = {"h264": 8, "jpeg": 2}
MAX_FPS = {"h264": 30, "jpeg": 4}


def main(parser: argparse.ArgumentParser, argv: list[str]) -> None:
    parser.epilog = (
        "Press Enter for a fuller description. Type a question, `read`, `quiet`, `brief` or "
        "`normal`, or press Tab and say it. Earsight is no mobility aid: it raises no alert for "
        "steps, kerbs or quiet vehicles."
    )
    add = parser.add_argument
    add("source", metavar="SOURCE", help="a capture device, a URL, or a file to play as one")
    add_server_flags(parser)
    add_capture_flags(parser, size=LARGEST)  # Print is read from a still at full size.
    add_speech_flags(parser, 'write down what people say, for "What did they say?" (default: no)')
    add("--video", choices=DEFAULT_FPS, default="h264", help="how frames are sent (default: h264)")
    add("--fps", type=float, metavar="N", help="frames a second (default: 8, or 2 for jpeg)")
    add("--say", metavar="COMMAND", help="speaks its standard input (default: espeak-ng, or say)")
    args = parser.parse_args(argv)
    fps = DEFAULT_FPS[args.video] if args.fps is None else args.fps
    if not 0.5 <= fps <= MAX_FPS[args.video]:
        parser.error(f"with {args.video}, --fps must be from 0.5 to {MAX_FPS[args.video]}")

    voice = Voice(args.say)
    with connector(args) as connect:
        orientation = Orientation.from_options(args.rotate, args.mirror)
        capture = Capture(
            args.source, args.microphone, fps, orientation, args.camera_certificate, args.size
        )
        options = StreamOptions(name="glasses", video=args.video, verbosity=args.verbosity)
        if wants_speech(args):
            options["speech"], options["language"] = True, args.language
        session = Session(connect, capture, voice, fps, options)
        with reading_commands(session.commands.put):
            session.run()
