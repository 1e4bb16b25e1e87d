"""Watches several files in turn, for `earsight watch`. One that fails does not stop the rest."""

import os
import sys
import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from earsight.errors import EarsightError
from earsight.output.destinations import require_writable
from earsight.output.display import printable
from earsight.output.progress import Part, ProgressBar
from earsight.sources.folders import Listed
from earsight.sources.opening import Source
from earsight_protos.limits import MAX_NAME_LENGTH

from .watcher import NOTHING, NotAccepted, Output, Watcher

MAX_WAITS = 20  # For each file, on a server that is busy.
MAX_NAMED = 10  # Of the files that failed, in the closing line.


class Batch:
    """`others` is the number of files in the folders that were left out."""

    def __init__(
        self, watcher: Watcher, opener: Callable[[Path], Source], files: list[Listed], others: int
    ) -> None:
        self._watcher, self._open, self._others = watcher, opener, others
        self._paths = [each.path for each in files]
        self._names = Counter(path.name for path in self._paths)
        self._watched = self._kept = 0
        self._failed: list[str] = []

    def run(self, outputs: Sequence[Sequence[Output]]) -> None:
        """It ends with a line that sums it up, and with status 1 if a file failed."""
        jobs = list(zip(self._paths, outputs, strict=True))
        jobs = [(path, own) for path, own in jobs if not (own and all(o.is_kept for o in own))]
        self._kept = len(self._paths) - len(jobs)
        sizes = [_size(path) for path, _ in jobs]
        total, done = sum(sizes), 0
        try:
            for number, ((path, own), size) in enumerate(zip(jobs, sizes, strict=True), 1):
                title = f"{number} of {len(jobs)}: {printable(path.name)}"
                self._try(path, own, Part(title, done / total, size / total))
                done += size
        except NotAccepted as error:  # So would every other file be.
            print(f"earsight: {error}", file=sys.stderr)
        finally:
            print(self._summary(), file=sys.stderr)
        if self._watched + self._kept < len(self._paths):
            raise SystemExit(1)

    def _try(self, path: Path, outputs: Sequence[Output], part: Part) -> None:
        label = printable(str(path))
        try:
            for each in outputs:
                if not each.is_kept:
                    require_writable(each.path, may_make_folders=True)
            source = self._open(path)
            if self._names[path.name] > 1:  # Or their events could not be told apart.
                source = replace(source, name=label[-MAX_NAME_LENGTH:])
            if not self._watcher.as_json:
                print(f"==> {label} <==", flush=True)
            progress = ProgressBar(source.seconds, part)
            if not self._watch(source, outputs, progress):
                print(NOTHING, file=sys.stderr)
            self._watched += 1
        except (NotAccepted, BrokenPipeError):
            raise
        except (EarsightError, OSError, ValueError) as error:
            cause = printable(str(error))
            print(f"earsight: {cause if label in cause else f'{label}: {cause}'}", file=sys.stderr)
            self._failed.append(label)

    def _watch(self, source: Source, outputs: Sequence[Output], progress: ProgressBar) -> bool:
        for _ in range(MAX_WAITS):
            try:
                return self._watcher.watch(source, outputs, progress)
            except NotAccepted as error:
                if not error.retry_after:
                    raise
                print(f"Waiting: {error}", file=sys.stderr)
                time.sleep(error.retry_after)
        return self._watcher.watch(source, outputs, progress)

    def _summary(self) -> str:
        failed, total = self._failed, len(self._paths)
        names = ", ".join(failed[:MAX_NAMED] + ["..."] * (len(failed) > MAX_NAMED))
        counts = {
            "Skipped, as their subtitles are there (--overwrite replaces them)": self._kept,
            "Other files left out": self._others,
            "Not reached": total - self._watched - self._kept - len(failed),
        }
        parts = [f"Watched {self._watched} of {total} file{'s' * (total != 1)}."]
        parts += [f"{what}: {count}." for what, count in counts.items() if count]
        return " ".join([*parts, f"{len(failed)} failed: {names}"] if failed else parts)


def _size(path: Path) -> int:
    """It stands for the time that the file will take."""
    return max(os.path.getsize(path), 1) if os.path.isfile(path) else 1
