"""Chooses the file that each source's subtitles go to."""

import os
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from earsight.sources.folders import Listed

from .subtitles import SUFFIXES

NAME = "{name}"


class Destination(NamedTuple):
    """Where subtitles were asked to go: one file, or a pattern for a file for each source."""

    pattern: str  # NAME stands for the source's name.
    is_beside: bool = False  # Whether it is in the source's own folder.
    of_descriptions: bool = False

    @classmethod
    def parse(cls, text: str, of_descriptions: bool, several: bool) -> "Destination":
        own_name = NAME + ".descriptions" * of_descriptions
        path, is_folder = Path(text), os.path.isdir(text) or text.endswith(("/", os.sep))
        if (suffix := f".{text.lower().removeprefix('.')}") in SUFFIXES:
            return cls(own_name + suffix, True, of_descriptions)
        if path.suffix.lower() in SUFFIXES and not is_folder:
            if NAME not in text and several:
                raise ValueError(
                    f"{text!r} is one file, and each source needs its own: give a folder, "
                    f"{path.suffix[1:]} for a file beside each, or a pattern like "
                    f"'subtitles/{NAME}{path.suffix}'"
                )
            return cls(text, False, of_descriptions)
        if is_folder or (several and text and not path.suffix):
            return cls(str(path / f"{own_name}.srt"), False, of_descriptions)
        raise ValueError(f"{text!r} must be a file that ends in .vtt or .srt, or a folder")

    @property
    def is_named(self) -> bool:
        """Whether the user gave the file's very name, and so means to replace it."""
        return NAME not in self.pattern

    def paths(self, sources: Sequence[Listed]) -> list[Path]:
        """Sources that would share a file keep their suffixes in its name, or their folders."""
        if self.is_named:
            return [Path(self.pattern)]
        choices = [self._choices(each) for each in sources]
        while True:
            taken = Counter(_key(each[0]) for each in choices)
            if not (clashing := [c for c in choices if taken[_key(c[0])] > 1 and len(c) > 1]):
                return [each[0] for each in choices]
            for each in clashing:
                del each[0]

    def _choices(self, source: Listed) -> list[Path]:
        if self.is_beside:
            folder, names = source.path.parent, [Path(source.path.name)]
        else:
            parts = Path(os.path.abspath(source.path)).parts[1:]
            longer = range(len(source.name.parts) + 1, len(parts) + 1)
            folder, names = Path(), [source.name, *(Path(*parts[-count:]) for count in longer)]
        return [
            folder / self.pattern.replace(NAME, str(each))
            for name in names
            for each in (name.parent / name.stem, name)
        ]


def require_safe(paths: Iterable[Path], sources: Iterable[Listed]) -> None:
    """Refuses, before any work is done, files that would replace a source or one another."""
    inputs = {_identity(each.path) for each in sources} - {None}
    taken = set()
    for path in paths:
        if _identity(path) in inputs:
            raise ValueError(f"{path} is a source, and is never written to")
        if _key(path) in taken:
            raise ValueError(f"{path} would be written twice")
        taken.add(_key(path))


def require_writable(path: Path, may_make_folders: bool) -> None:
    folders = path.absolute().parents
    folder = next(filter(os.path.lexists, folders)) if may_make_folders else path.parent
    if not (os.path.isdir(folder) and os.access(folder, os.W_OK)):
        raise ValueError(f"{folder} is not a folder that can be written to")


def _key(path: Path) -> str:
    """The disks of macOS and Windows, and memory cards, take A.srt and a.srt for one file."""
    return unicodedata.normalize("NFC", os.path.realpath(path)).casefold()


def _identity(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino
