"""Reads what the wearer types: lines, and the one key that needs no Enter."""

import os
import re
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from earsight.glasses.session import LISTEN

KEY = b"\t"
# Where the terminal cannot be set, the key comes only with the Enter that follows it.
ENDING = re.compile(rb"(\t)\r?\n?|\n")


@contextmanager
def reading_commands(take: Callable[[str], object]) -> Iterator[None]:
    with _key_ends_a_line():
        threading.Thread(target=_read, args=[take], daemon=True).start()
        yield


@contextmanager
def _key_ends_a_line() -> Iterator[None]:
    """The terminal goes on echoing and editing lines, as it would not in raw mode."""
    if sys.platform == "win32" or not sys.stdin.isatty():
        yield
        return
    import termios

    before, settings = termios.tcgetattr(sys.stdin), termios.tcgetattr(sys.stdin)
    settings[-1][termios.VEOL] = KEY
    termios.tcsetattr(sys.stdin, termios.TCSANOW, settings)
    try:
        yield
    finally:
        termios.tcsetattr(sys.stdin, termios.TCSANOW, before)


def _read(take: Callable[[str], object]) -> None:
    # Unbuffered: Python aborts at exit if a thread is still waiting inside a buffered read.
    typed = b""
    while more := os.read(sys.stdin.fileno(), 4096):
        typed += more
        while ending := ENDING.search(typed):
            line, typed = typed[: ending.start()], typed[ending.end() :]
            take(LISTEN if ending[1] else line.decode(errors="replace"))
    if typed:
        take(typed.decode(errors="replace"))
