"""`earsight teach`"""

import argparse
import sys
import threading
import webbrowser
from functools import partial
from pathlib import Path

from filelock import FileLock, Timeout

from earsight_export.bundle.publish import amend
from earsight_export.exporters import taught
from earsight_models.teaching.lesson import MAX_ANSWERS, WORK, Lesson
from earsight_models.teaching.methods import DEFAULT, METHODS
from earsight_models.teaching.page import Page
from earsight_models.teaching.spreadsheet import ask_by_sheet
from earsight_protos.bundle_pb2 import Manifest
from earsight_server.errors import BadInput, BadSetup
from earsight_server.runtime.bundle import MANIFEST, Bundle, default_folder


def main(parser: argparse.ArgumentParser, argv: list[str]) -> None:
    add = parser.add_argument
    add("recordings", type=Path, nargs="?", metavar="RECORDINGS", help="a folder of audio or video")
    about = "clips to ask about, before those that check each named sound (default: 20)"
    add("--labels", type=int, default=20, metavar="N", help=about)
    add("--csv", type=Path, metavar="FILE", help="ask through this file, and not on a page")
    add("--method", choices=METHODS, default=DEFAULT)
    about = "tell this sound as a danger; may be repeated"
    add("--danger", action="append", default=[], metavar="LABEL", help=about)
    about = "take a taught sound out of the bundle; may be repeated"
    add("--forget", action="append", default=[], metavar="LABEL", help=about)
    add("--work", type=Path, metavar="DIR", help=f"for the answers (default: RECORDINGS/{WORK})")
    add("--models", type=Path, default=default_folder(), metavar="DIR", help="the bundle's folder")
    add("--port", type=int, default=0, metavar="P", help="for the page (default: a free one)")
    add("--no-browser", action="store_true", help="only print the page's address")
    add("--seed", type=int, default=0)
    args = parser.parse_args(argv)
    if bool(args.recordings) == bool(args.forget):
        parser.error("give either RECORDINGS or --forget")
    if not 1 <= args.labels <= MAX_ANSWERS:
        parser.error(f"--labels must be from 1 to {MAX_ANSWERS}")
    if args.recordings and not args.recordings.is_dir():
        raise BadInput(f"{args.recordings} is not a folder")
    if not (args.models / MANIFEST).exists():
        from earsight_export.bundle.build import build_if_missing

        build_if_missing(args.models)
    if args.forget:
        amend(args.models, lambda _, manifest: taught.forget(manifest, args.forget))
    else:
        work = (args.work or args.recordings / WORK).resolve()
        try:
            with FileLock(work / "lock", blocking=False):
                if not _teach(args, work):
                    return
        except Timeout as error:
            raise BadSetup(f"another `earsight teach` is using {work}") from error
    print(f"The bundle in {args.models} has changed. A running server takes it up for new streams.")


def _teach(args: argparse.Namespace, work: Path) -> bool:
    """Says whether the bundle has changed."""
    bundle, method = Bundle.open(args.models), METHODS[args.method]
    lesson = Lesson(args.recordings.resolve(), work, method, bundle, args.labels, args.seed)
    print(f"{len(lesson.clips)} clips; {len(lesson.answers)} answered.", file=sys.stderr)
    teach = partial(_add_to_bundle, lesson, args.danger, args.models)
    if args.csv:
        taken, added, waiting = ask_by_sheet(lesson, args.csv)
        is_due = not waiting or (lesson.names_a_sound and bool(taken or args.danger or not added))
        if is_due:
            teach()
        if waiting:
            print(f"Clips that wait for an answer: {waiting}.")
            print(f"Play the clips in {args.csv}, and put in its `label` column each sound's name,")
            print("`none` for one that does not matter, or `skip`. Then run this command again.")
        return is_due
    if args.danger and lesson.names_a_sound and not _has_new_questions(lesson):
        teach()
        return True
    with Page(lesson, args.port, teach) as page:
        print(f"Answer at {page.url}", flush=True)
        if not args.no_browser:  # A text browser does not return until it is closed.
            threading.Thread(target=webbrowser.open, args=[page.url], daemon=True).start()
        page.serve_forever()
    return True


def _has_new_questions(lesson: Lesson) -> bool:
    """Other than those that check a named sound."""
    asked = lesson.questions()
    return not all(lesson.answer_file.stored.follow_ups.get(clip.name) for clip in asked)


def _add_to_bundle(lesson: Lesson, dangers: list[str], models: Path) -> list[str]:
    """Prints how well each sound is known, and returns those lines."""
    recogniser, accuracies = lesson.learn()
    lesson.answer_file.mark_dangers(dangers)

    def change(folder: Path, manifest: Manifest) -> None:
        taught.add_taught(manifest, taught.export_taught(folder, lesson, recogniser))

    amend(models, change)
    marked = lesson.answer_file.stored.dangers
    lines = [f"{each.label}{' (danger)' * (each.label in marked)}. {each}" for each in accuracies]
    print(*lines, sep="\n")
    return lines
