"""Lists the recordings among several files and folders."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

RECORDINGS = (
    ".264 .265 .3g2 .3gp .asf .avi .dav .divx .dv .f4v .flv .h264 .h265 .hevc .m2t .m2ts .m2v .m4v "
    ".mjpeg .mjpg .mkv .mov .mp4 .mpeg .mpg .mts .mxf .ogv .qt .ts .vob .webm .wmv .wtv .y4m "
    ".aac .ac3 .aif .aifc .aiff .amr .ape .au .caf .dts .eac3 .flac .m4a .m4b .mka .mp2 .mp3 .oga "
    ".ogg .opus .spx .w64 .wav .weba .wma .wv"
)
IMAGES = ".avif .bmp .gif .heic .heif .jpeg .jpg .png .tif .tiff .webp"


class Listed(NamedTuple):
    """A file to watch."""

    path: Path
    name: Path  # Its path within the folder that was given, or else its own name.


def list_files(given: Sequence[str], with_images: bool) -> tuple[list[Listed], int]:
    """Each file once, and the number of files in the folders that are not media, by suffix.

    A file that is named is listed whatever it is, and so is a folder that cannot be read: to open
    either gives the reason."""
    suffixes = {*RECORDINGS.split(), *IMAGES.split() * with_images}
    listed: dict[str, Listed] = {}
    others = 0
    for root in map(Path, given):
        for path in _inside(root) if os.path.isdir(root) else [root]:
            if path == root or path.suffix.lower() in suffixes or os.path.isdir(path):
                name = Path(path.name) if path == root else path.relative_to(root)
                listed.setdefault(os.path.realpath(path), Listed(path, name))
            else:
                others += 1
    return list(listed.values()), others


def _inside(folder: Path) -> Iterator[Path]:
    """What is hidden is left out, and so is a link to a folder, which could lead back here."""
    try:
        paths = sorted(folder.iterdir(), key=_natural_order)
    except OSError:
        yield folder
        return
    for path in paths:
        if path.name.startswith("."):
            continue
        if not os.path.isdir(path):
            yield path
        elif not path.is_symlink():
            yield from _inside(path)


def _natural_order(path: Path) -> tuple[str, str]:
    """Episode 2 comes before episode 10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), path.name.casefold()), path.name
