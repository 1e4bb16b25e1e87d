"""Keeps temporary files among the graphs being built, where the run after a kill removes them."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def scratch_in(folder: Path) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        yield Path(scratch)


@contextmanager
def as_temporary_folder(scratch: Path) -> Iterator[None]:
    """For a library that cannot be told where to put its copies of a model."""
    usual, tempfile.tempdir = tempfile.tempdir, str(scratch.absolute())
    try:
        yield
    finally:
        tempfile.tempdir = usual
