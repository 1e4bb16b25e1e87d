"""A room with a network microphone in it, and glasses whose voice that microphone hears."""

import subprocess
import tempfile
import threading
import time
from contextlib import contextmanager
from functools import cache
from itertools import count, takewhile
from pathlib import Path

import av
import numpy as np

from earsight.glasses.capture import Capture
from earsight.glasses.session import Session
from earsight.sources.remux import MUXER_OPTIONS
from earsight_protos.media.chunks import ChunkWriter
from earsight_server.media.audio import read_audio
from tests.support import media
from tests.support.cameras import ScriptedCamera
from tests.support.running import eventually, tool

STEP = media.RATE // 20


@cache
def spoken(words):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "a.wav")
        subprocess.run([tool("espeak-ng"), "-v", "en-us", "-w", path, "--", words], check=True)
        return 0.5 * read_audio(path)


class Room(ScriptedCamera):
    """It is the glasses' voice too: `said` has each line that it began."""

    def __init__(self, is_mute=False):
        super().__init__(self._stream)
        self._is_mute = is_mute
        self.said, self._playing, self._saying, self.ended = [], [], [], False

    def play(self, samples):
        steps = [samples[start : start + STEP] for start in range(0, len(samples), STEP)]
        self._playing.append(steps)
        return steps

    def begin(self, text):
        self._saying = [] if self._is_mute else self.play(spoken(text))
        self.said.append(text)

    def has_ended(self):
        return not self._saying

    def stop(self):
        self._saying[:] = []

    def hears(self, line, after=0):
        """Until the glasses have said all of it."""
        eventually(lambda: line in self.said[after:] and self.has_ended(), explain=self.said.copy)

    def _stream(self, _):
        yield b"HTTP/1.0 200 OK\r\nContent-Type: video/x-matroska\r\n\r\n"
        sink, rng, began = ChunkWriter(), np.random.default_rng(0), time.monotonic()
        with av.open(sink, "w", "matroska", container_options=MUXER_OPTIONS) as output:
            track = output.add_stream("pcm_s16le", media.RATE, layout="mono")
            for start in takewhile(lambda _: not self.ended, count(0, STEP)):
                samples = 0.001 * rng.standard_normal(STEP)
                for steps in self._playing:
                    for step in steps[:1]:
                        samples[: len(step)] += step
                    del steps[:1]
                pcm = np.frombuffer(media.pcm(samples.clip(-1, 1)), "<i2")
                frame = av.AudioFrame.from_ndarray(pcm[None], "s16", "mono")
                frame.sample_rate, frame.pts = media.RATE, start
                output.mux(track.encode(frame))
                yield sink.take()
                time.sleep(max(0, began + start / media.RATE - time.monotonic()))


@contextmanager
def worn(connect, room, camera=None, **options):
    """Glasses that run in this process. Yields the function that types a line to them."""
    capture = Capture((camera or room).url, "", 2, None)
    session = Session(connect, capture, room, 2, options | {"video": "jpeg"})
    thread = threading.Thread(target=session.run, daemon=True)
    thread.start()
    try:
        room.hears("Connected.")
        yield session.commands.put
    finally:
        (camera or room).ended = capture.ended = True
        thread.join(30)
