"""Keeps a connection up, and keeps the user told: of events, and of whatever stops them coming."""

import math
import queue
import re
import secrets
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from earsight.client import Client
from earsight.errors import EarsightError
from earsight.events import Answer, Event, Status
from earsight.kinds import AnyEvent
from earsight.media import VERBOSITIES, Ask, SetVerbosity, StreamOptions
from earsight.output.display import printable
from earsight_protos.limits import MAX_QUESTION_LENGTH
from earsight_protos.statuses import Code

from .announcer import Announcer
from .capture import Capture
from .connection import Connection
from .encoders import encode_still
from .spoken_question import SpokenQuestion
from .voice import Voice

TICK_SECONDS = 0.02
RETRY_SECONDS = 0.5
DEVICE_TIMEOUT_SECONDS = 3.0
DEVICE_NAMES = {"video": "camera", "audio": "microphone"}
FATAL_CODES = ("INVALID_ARGUMENT", "UNIMPLEMENTED", "UNAUTHENTICATED", "PERMISSION_DENIED")
OWN_VOICE_SECONDS = 0.5  # How long a voice can take to die away, and to come from the microphone.
LISTEN = "listen"
LISTENING, NOT_UNDERSTOOD, NOT_SENT = PROMPTS = (
    "Listening.",
    "I didn't catch that.",
    "Your question did not get through.",
)
REPEAT = re.compile(
    r"(please )?(repeat( that| it)?|(say (that|it) )?again|pardon|what did you say)( please)?"
)
HELP = (
    "Ask what is there, how many, or where. Say: read it. What was that? What did I miss? "
    "Tell me when you see a door. Repeat that. Stop. Quiet, brief, or normal. "
    "Press Tab to ask aloud."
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
        self._connect, self._capture, self._voice, self._options = connect, capture, voice, options
        options["resume_key"] = secrets.token_hex(16)
        self._new_connection = lambda: Connection(connect(), capture, fps, options)
        self._announcer, self._connection = Announcer(), self._new_connection()
        self._announcer.transcribing(options.get("speech", False))
        self._connected = self._speaking = False
        self._retry_at = math.inf
        self._questions, self._asked, self._last_said = 0, "", "I have said nothing yet."
        self._spoken: SpokenQuestion | None = None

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
            self._stop_listening(time.monotonic())
            self._connection.close()

    def _tick(self, now: float) -> bool:
        connection, ended = self._connection, self._connection.ended
        while not connection.events.empty():
            self._take(connection.events.get())
        if not ended:
            self._check_connection(now)
        if not self._capture.ended:
            self._check_devices(now)
        with suppress(queue.Empty):
            self._run_command(self.commands.get_nowait().strip(), now)
        self._speak(now)
        if self._spoken:
            self._follow(self._spoken, now)
        is_asking = self._spoken and self._spoken.is_recording
        if is_asking or (self._speaking and not self._capture.is_file):
            self._capture.own_voice_until = now + OWN_VOICE_SECONDS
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

    def _take(self, event: Event) -> None:
        if isinstance(event, Answer) and event.wants_still:
            if event.id == self._questions and (picture := self._capture.picture()):
                self._connection.controls.put(Ask(self._asked, encode_still(picture), event.id))
            return
        is_found = isinstance(event, Status) and event.code == Code.FOUND
        if is_found or (isinstance(event, Answer) and event.final):
            told: AnyEvent = event
            self._options["looking_for"] = told.looking_for  # For the next connection.
        self._announcer.add(event, self._connection.origin)

    def _run_command(self, command: str, now: float) -> None:
        """It may have been typed, or written down with capitals and punctuation."""
        words: Any = " ".join(re.findall(r"[\w']+", command.lower()))
        if words == LISTEN and self._spoken:
            if self._spoken.is_recording and not self._speaking:
                self._spoken.send(now)
            return
        self._stop_listening(now)
        if words in VERBOSITIES:
            self._options["verbosity"] = words
            self._connection.controls.put(SetVerbosity(words))
            self._announcer.fault("verbosity", f"{words.capitalize()}.")
        elif words == "help" or REPEAT.fullmatch(words):
            self._reply(HELP if words == "help" else self._last_said)
        elif not self._connected:
            self._announcer.fault("connection", "No connection.")
        elif words == LISTEN:
            self._listen(now)
        elif len(command) > MAX_QUESTION_LENGTH:
            self._announcer.fault("question", "That question is too long.")
        else:
            self._questions, self._asked = self._questions + 1, command
            self._announcer.asked(self._questions)
            has_view = bool(self._capture.picture()) and not self._announcer.stands("video")
            self._connection.controls.put(Ask(command, id=self._questions, offers_still=has_view))

    def _listen(self, now: float) -> None:
        if "audio" not in self._capture.latest or self._announcer.stands("audio"):
            self._reply("I can't listen without a microphone.")
            return
        self._spoken = SpokenQuestion(self._connect, self._connection.expect_upload)
        self._capture.on_audio = self._spoken.hear
        self._announcer.listen(True, now)
        self._reply(LISTENING)

    def _follow(self, spoken: SpokenQuestion, now: float) -> None:
        if spoken.is_recording and self._speaking:
            spoken.restart(now)
        spoken.advance(now)
        if not self._connected:  # The wearer is being told.
            self._stop_listening(now)
        elif spoken.error:
            self._stop_listening(now)
            print(f"earsight: {spoken.error}", file=sys.stderr)
            code = spoken.error.code
            is_lasting = code and code.name in (*FATAL_CODES, "FAILED_PRECONDITION")
            self._reply("This server takes only typed questions." if is_lasting else NOT_SENT)
        elif spoken.words is not None:
            self._stop_listening(now)
            # A microphone on the network can be late enough to bring the cue too.
            command = re.sub(r"^\W*(listening\b\W*)?", "", spoken.words, flags=re.IGNORECASE)
            self._run_command(command, now) if command else self._reply(NOT_UNDERSTOOD)

    def _stop_listening(self, now: float) -> None:
        if self._spoken:
            self._spoken.close()
            self._spoken = self._capture.on_audio = None
            self._announcer.listen(False, now)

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
            self._speaking = True
            if text not in PROMPTS:
                self._last_said = self._announcer.whole_of(text)
                if self._spoken and self._spoken.is_recording:  # A danger or a fault has broken in.
                    self._reply(LISTENING)

    def _say_stopped(self) -> None:
        self._voice.stop()
        self._voice.begin("Earsight has stopped.")
        with suppress(EarsightError):
            while not self._voice.has_ended():
                time.sleep(TICK_SECONDS)
