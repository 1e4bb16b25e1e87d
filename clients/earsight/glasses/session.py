"""Keeps a link up, and keeps the wearer told: of events, and of whatever stops them coming."""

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
from earsight.media import VERBOSITIES, Ask, SetVerbosity, StreamOptions
from earsight.output.display import printable
from earsight_protos.limits import MAX_QUESTION_LENGTH

from .announcer import Announcer
from .capture import Capture
from .connection import Connection
from .encoders import still
from .voice import Voice

TICK_SECONDS = 0.02
RETRY_SECONDS = 0.5
REMIND_SECONDS = 30.0
STOPPED_AFTER = 3.0
SENSES = {"video": "camera", "audio": "microphone"}
HOPELESS = ("INVALID_ARGUMENT", "UNIMPLEMENTED", "UNAUTHENTICATED", "PERMISSION_DENIED")
READING = re.compile(r"\b(read|says?|written|printed)\b", re.IGNORECASE)


class Session:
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
        self._new_link = lambda: Connection(connect(), capture, fps, options)
        self._announcer, self._link = Announcer(), self._new_link()
        self._connected = self._speaking = False
        self._faults: dict[str, float] = {}  # When each that stands was last told.
        self._retry_at = math.inf
        self._asks = 0

    def run(self) -> None:
        """Until a recording has ended, and all has been said."""
        self._capture.start()
        for kind in SENSES.keys() - self._capture.latest.keys():
            self._announcer.fault(kind, f"There is no {SENSES[kind]}.")
        try:
            while not self._tick(time.monotonic()):
                time.sleep(TICK_SECONDS)
        except EarsightError:
            self._last_words()
            raise
        finally:
            self._voice.stop()
            self._link.close()

    def _tick(self, now: float) -> bool:
        link, ended = self._link, self._link.ended
        while not link.events.empty():
            self._announcer.hear(link.events.get(), link.origin)
        if not ended:
            self._check_link(now)
        if not self._capture.ended:
            self._check_senses(now)
        with suppress(queue.Empty):
            self._obey(self.commands.get_nowait().strip())
        self._speak(now)
        return self._announcer.idle and (ended or (self._capture.ended and "link" in self._faults))

    def _check_link(self, now: float) -> None:
        link = self._link
        if now >= self._retry_at:
            self._link, self._retry_at = self._new_link(), math.inf
            self._announcer.reconnected()
        elif link.is_lost(now) and self._retry_at == math.inf:
            error = link.error if isinstance(link.error, EarsightError) else EarsightError("")
            if not link.confirmed and error.code and error.code.name in HOPELESS:
                raise error
            link.close()
            self._announcer.asked(0)  # What is left of an answer would be stale.
            text = "The server is busy." if error.retry_after else "No connection."
            self._fault("link", "Connection lost." if self._connected else text, now)
            self._connected, self._retry_at = False, now + (error.retry_after or RETRY_SECONDS)
        elif link.confirmed and not self._connected and self._retry_at == math.inf:
            self._connected = True
            self._faults.pop("link", None)
            self._announcer.fault("link", "Connected.")

    def _check_senses(self, now: float) -> None:
        for kind, latest in list(self._capture.latest.items()):
            if now - latest > STOPPED_AFTER:
                self._fault(kind, f"The {SENSES[kind]} has stopped.", now)
            elif self._faults.pop(kind, None):
                self._announcer.fault(kind, f"The {SENSES[kind]} is back.")

    def _fault(self, topic: str, text: str, now: float) -> None:
        if now - self._faults.get(topic, -math.inf) >= REMIND_SECONDS:
            self._faults[topic] = now
            self._announcer.fault(topic, text)

    def _obey(self, command: str) -> None:
        level: Any = command.lower()
        if level in VERBOSITIES:
            self._options["verbosity"] = level
            self._link.controls.put(SetVerbosity(level))
            self._announcer.fault("verbosity", f"{level.capitalize()}.")
        elif not self._connected:
            self._announcer.fault("link", "No connection.")
        elif len(command) > MAX_QUESTION_LENGTH:
            self._announcer.fault("question", "That question is too long.")
        else:
            wants_still = READING.search(command) and "video" not in self._faults
            data = still(picture) if wants_still and (picture := self._capture.picture()) else b""
            self._asks += 1
            self._announcer.asked(self._asks)
            self._link.controls.put(Ask(command, data, self._asks))

    def _speak(self, now: float) -> None:
        if self._speaking and ((whole := self._voice.has_ended()) or self._announcer.must_stop()):
            self._voice.stop()
            self._announcer.end(now, whole)
            self._speaking = False
        if not self._speaking and (text := self._announcer.begin(now)):
            print(printable(text), flush=True)
            self._voice.begin(text)
            self._speaking = True

    def _last_words(self) -> None:
        self._voice.stop()
        self._voice.begin("Earsight has stopped.")
        with suppress(EarsightError):
            while not self._voice.has_ended():
                time.sleep(TICK_SECONDS)
