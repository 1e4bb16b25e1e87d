"""Says a line through a program, which can be stopped in mid-word."""

import os
import re
import shlex
import shutil
import signal
import subprocess
from contextlib import suppress

from earsight.errors import EarsightError
from earsight.output.display import printable

PROGRAMS = (("espeak-ng", "--stdin", "-s", "200"), ("say",), ("espeak", "--stdin", "-s", "200"))


class Voice:
    """A speech program, run once for each line."""

    def __init__(self, command: str | None) -> None:
        """The command reads text on its standard input, and ends when it has said it."""
        choices = [tuple(shlex.split(command))] if command else PROGRAMS
        found = [each for each in choices if each and shutil.which(each[0])]
        if not found:
            missing = f"there is no program {command!r}" if command else "there is no voice"
            raise EarsightError(f"{missing}: install espeak-ng, or name another with --say")
        self._command = found[0]
        self._process: subprocess.Popen[bytes] | None = None

    def begin(self, text: str) -> None:
        self._process = subprocess.Popen(
            self._command, stdin=subprocess.PIPE, bufsize=0, start_new_session=True
        )
        assert self._process.stdin
        with suppress(BrokenPipeError), self._process.stdin as pipe:
            # Speech programs take what is in square brackets for commands.
            pipe.write(re.sub(r"[][]", " ", printable(text)).encode() + b"\n")

    def has_ended(self) -> bool:
        """A voice that fails ends the program, since its silence would pass for safety."""
        if status := self._process and self._process.poll():
            raise EarsightError(f"{self._command[0]} could not speak, and ended with {status}")
        return not self._process or status == 0

    def stop(self) -> None:
        if self._process and self._process.poll() is None:
            if hasattr(os, "killpg"):  # The command may be a script, with a player under it.
                with suppress(ProcessLookupError):
                    os.killpg(self._process.pid, signal.SIGKILL)
            self._process.kill()
            self._process.wait()
        self._process = None
