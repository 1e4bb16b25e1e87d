"""Keeps a connection up, and keeps the user told: of events, and of whatever stops them coming."""

import math
import queue
import re
import secrets
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from earsight.client import Client
from earsight.errors import EarsightError
from earsight.events import Answer
from earsight.media import VERBOSITIES, Ask, SetVerbosity, StreamOptions
from earsight.output.display import printable
from earsight_protos.limits import MAX_QUESTION_LENGTH

from .announcer import Announcer
from .capture import Capture
from .connection import Connection
from .encoders import encode_still
from .voice import Voice

TICK_SECONDS = 0.02
RETRY_SECONDS = 0.5
DEVICE_TIMEOUT_SECONDS = 3.0
DEVICE_NAMES = {"video": "camera", "audio": "microphone"}
FATAL_CODES = ("INVALID_ARGUMENT", "UNIMPLEMENTED", "UNAUTHENTICATED", "PERMISSION_DENIED")
# These get a sharper picture than the video's.
READING = re.compile(
    r"\b(read|say|writ|print|text|label|code|barcode|date"
    r"|expir|best|total|price|contain|ingredi|allerg)",
    re.IGNORECASE,
)
REPEAT = re.compile(
    r"(please )?(repeat( that| it)?|(say (that|it) )?again|pardon|what did you say)( please)?"
)
HELP = (
    "Ask what is there, how many, or where. Say: read it. What was that? What did I miss? "
    "Tell me when you see a door. Repeat that. Stop. Quiet, brief, or normal."
)


class Session:
    """One run of the glasses: it joins the capture, the connection, the announcer and the voice."""

    def __init__(
        self,
        connect: Callable[[], Client],
        capture: Capture,
        voice: Voice,
        fps: float,
        options: StreamOptions,
    ) -> None:
        self.commands: queue.SimpleQueue[str] = queue.SimpleQueue()
        self._capture, self._voice, self._options = capture, voice, options
        options["resume_key"] = secrets.token_hex(16)
        self._new_connection = lambda: Connection(connect(), capture, fps, options)
        self._announcer, self._connection = Announcer(), self._new_connection()
        self._connected = self._speaking = False
        self._retry_at = math.inf
        self._questions, self._last_said = 0, "I have said nothing yet."

    def run(self) -> None:
        """Until a recording has ended, and all has been said."""
        self._capture.start()
        for kind in DEVICE_NAMES.keys() - self._capture.latest.keys():
            self._announcer.fault(kind, f"There is no {DEVICE_NAMES[kind]}.")
        try:
            while not self._tick(time.monotonic()):
                time.sleep(TICK_SECONDS)
        except EarsightError:
            self._say_stopped()
            raise
        finally:
            self._voice.stop()
            self._connection.close()

    def _tick(self, now: float) -> bool:
        connection, ended = self._connection, self._connection.ended
        while not connection.events.empty():
            self._announcer.add(connection.events.get(), connection.origin)
        if not ended:
            self._check_connection(now)
        if not self._capture.ended:
            self._check_devices(now)
        with suppress(queue.Empty):
            self._run_command(self.commands.get_nowait().strip())
        self._speak(now)
        cut_off = self._capture.ended and self._announcer.stands("connection")
        return self._announcer.idle and (ended or cut_off)

    def _check_connection(self, now: float) -> None:
        connection = self._connection
        if now >= self._retry_at:
            self._connection, self._retry_at = self._new_connection(), math.inf
            self._announcer.disconnected()  # Again, since the old one's last events came after.
        elif connection.is_lost(now) and self._retry_at == math.inf:
            error = (
                connection.error
                if isinstance(connection.error, EarsightError)
                else EarsightError("")
            )
            if not connection.confirmed and error.code and error.code.name in FATAL_CODES:
                raise error
            connection.close()
            self._announcer.disconnected()
            text = "The server is busy." if error.retry_after else "No connection."
            self._announcer.remind(
                "connection", "Connection lost." if self._connected else text, now
            )
            self._connected, self._retry_at = False, now + (error.retry_after or RETRY_SECONDS)
        elif connection.confirmed and not self._connected and self._retry_at == math.inf:
            self._connected = True
            self._announcer.mended("connection", "Connected.")
            self._announcer.fault("connection", "Connected.")  # The first time too.

    def _check_devices(self, now: float) -> None:
        for kind, latest in list(self._capture.latest.items()):
            if now - latest > DEVICE_TIMEOUT_SECONDS:
                self._announcer.remind(kind, f"The {DEVICE_NAMES[kind]} has stopped.", now)
            else:
                self._announcer.mended(kind, f"The {DEVICE_NAMES[kind]} is back.")

    def _run_command(self, command: str) -> None:
        level: Any = command.lower().rstrip(".?! ")
        if level in VERBOSITIES:
            self._options["verbosity"] = level
            self._connection.controls.put(SetVerbosity(level))
            self._announcer.fault("verbosity", f"{level.capitalize()}.")
        elif level == "help" or REPEAT.fullmatch(level):
            self._reply(HELP if level == "help" else self._last_said)
        elif not self._connected:
            self._announcer.fault("connection", "No connection.")
        elif len(command) > MAX_QUESTION_LENGTH:
            self._announcer.fault("question", "That question is too long.")
        else:
            wants_still = READING.search(command) and not self._announcer.stands("video")
            data = (
                encode_still(picture)
                if wants_still and (picture := self._capture.picture())
                else b""
            )
            self._questions += 1
            self._announcer.asked(self._questions)
            self._connection.controls.put(Ask(command, data, self._questions))

    def _reply(self, text: str) -> None:
        """As an answer of the server's, so that a danger or a new question cuts it off."""
        self._questions += 1
        self._announcer.asked(self._questions)
        own = Answer(stream="", seq="", id=self._questions, start=0, final=True, text=text)
        self._announcer.add(own, 0)

    def _speak(self, now: float) -> None:
        if self._speaking and ((whole := self._voice.has_ended()) or self._announcer.must_stop()):
            self._voice.stop()
            self._announcer.end(now, whole)
            self._speaking = False
        if not self._speaking and (text := self._announcer.begin(now)):
            print(printable(text), flush=True)
            self._voice.begin(text)
            self._speaking, self._last_said = True, self._announcer.whole_of(text)

    def _say_stopped(self) -> None:
        self._voice.stop()
        self._voice.begin("Earsight has stopped.")
        with suppress(EarsightError):
            while not self._voice.has_ended():
                time.sleep(TICK_SECONDS)
