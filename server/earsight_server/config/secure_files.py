"""Changes the files of `earsight secure` together, so that a full disk leaves them as they were."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from earsight_server.errors import BadSetup


def _write(path: Path, content: bytes, flags: int, mode: int = 0o666) -> None:
    try:
        with open(path, "ab", opener=lambda name, own: os.open(name, own | flags, mode)) as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())  # Some file systems say only now that they are full.
    except OSError as error:
        raise BadSetup(f"cannot write {path}: {error.strerror}. Nothing was changed") from error


@contextmanager
def replacing(contents: Mapping[Path, bytes], private: Path) -> Iterator[None]:
    """Writes each beside its place, and moves them in once the block has ended well."""
    staged = {path: path.with_name(f"{path.name}.partial") for path in contents}
    try:
        for path, partial in staged.items():
            partial.unlink(missing_ok=True)  # A killed run's.
            _write(partial, contents[path], os.O_EXCL, 0o600 if path == private else 0o666)
        yield
        for path, partial in staged.items():
            partial.replace(path)
    finally:
        for partial in staged.values():
            partial.unlink(missing_ok=True)


@contextmanager
def appending(path: Path, text: str) -> Iterator[None]:
    """The text is taken back if the block fails. The file is changed in place, so it keeps its
    owner and mode, and may be a link or a container's mount."""
    size = path.stat().st_size if path.exists() else None
    try:
        if text:
            _write(path, text.encode(), 0)
        yield
    except BaseException:
        if size is None:
            path.unlink(missing_ok=True)
        elif path.stat().st_size != size:
            os.truncate(path, size)
        raise
