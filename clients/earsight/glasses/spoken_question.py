"""Takes one question from the microphone, and has the server write it down."""

import math
import queue
import threading
from collections.abc import Callable

import av

from earsight.client import Client
from earsight.errors import EarsightError
from earsight_protos.media.resampling import Resampler

from .recording import MAX_SECONDS, RATE, Recording

LANGUAGE = "en"  # That of the questions which a server understands.
ECHO_SECONDS = 0.15  # From when the voice ends to when the microphone has lost it.
TIMEOUT_SECONDS = 20.0


class SpokenQuestion:
    """It is recorded, then sent, and then has `words` or an `error`."""

    def __init__(self, connect: Callable[[], Client], on_upload: Callable[[int], object]) -> None:
        self.words: str | None = None
        self.error: EarsightError | None = None
        self._connect, self._on_upload = connect, on_upload
        self._resampler = Resampler("s16", "mono", RATE)
        self._heard: queue.SimpleQueue[tuple[float, bytes]] = queue.SimpleQueue()
        self._recording, self._began = Recording(), math.inf
        self._client: Client | None = None
        self._deadline = math.inf

    @property
    def is_recording(self) -> bool:
        return not self._client

    def hear(self, time: float, frame: av.AudioFrame) -> None:
        """Call it from the thread that captures."""
        for each in self._resampler.resample(_copy(frame)):
            self._heard.put((time, bytes(each.planes[0])[: 2 * each.samples]))

    def restart(self, now: float) -> None:
        """Call it for as long as the glasses speak, so that their voice is in no question."""
        self._recording, self._began = Recording(), now + ECHO_SECONDS

    def advance(self, now: float) -> None:
        while not self._heard.empty():
            time, pcm = self._heard.get()
            if self.is_recording and time >= self._began:
                self._recording.add(pcm)
        if now > self._deadline:
            self.error = EarsightError("the server has not answered")
        # By the clock too, since the microphone may stop.
        elif self.is_recording and (self._recording.is_finished or now > self._began + MAX_SECONDS):
            self.send(now)

    def send(self, now: float) -> None:
        """On a connection of its own, so that the sound of a danger does not queue behind it."""
        self._client, self._deadline = self._connect(), now + TIMEOUT_SECONDS
        self._on_upload(len(pcm := self._recording.pcm()))
        threading.Thread(target=self._transcribe, args=[self._client, pcm], daemon=True).start()

    def close(self) -> None:
        if self._client:  # Closing waits for a send that is under way.
            threading.Thread(target=self._client.close, daemon=True).start()

    def _transcribe(self, client: Client, pcm: bytes) -> None:
        try:
            self.words = client.transcribe(pcm, RATE, LANGUAGE).text if pcm else ""
        except EarsightError as error:
            self.error = error
        except ValueError:  # It was closed before the call began.
            return


def _copy(frame: av.AudioFrame) -> av.AudioFrame:
    """A resampler can alter the frame that it is given, and the stream's own then refuses it."""
    copy = av.AudioFrame(frame.format.name, frame.layout.name, frame.samples)
    copy.sample_rate = frame.sample_rate
    for plane, source in zip(copy.planes, frame.planes, strict=True):
        plane.update(bytes(source)[: plane.buffer_size].ljust(plane.buffer_size, b"\0"))
    return copy
