"""Reads a microphone through the system's ALSA.

The copy in PyAV's wheels looks for its configuration in the folder where it was built, and the
system's plugins, such as PipeWire's and PulseAudio's, are linked against the system's library."""

import ctypes
import errno
import time
from ctypes.util import find_library
from functools import cache

# From pcm.h.
CAPTURE, NONBLOCK, S16_LE, INTERLEAVED = 1, 1, 2, 3
BUFFER_MICROSECONDS = 500_000
READ_SECONDS = 0.05
FORMATS = [(rate, channels) for rate in (48_000, 44_100, 16_000, 8000) for channels in (2, 1)]
MAX_SPEED = 1.01  # No sound card's clock is so fast. Devices such as `null` have none.

# ALSA prints its faults to standard error, unless it is given something else to call.
_IGNORE = ctypes.CFUNCTYPE(None)(lambda: None)


@cache
def library() -> ctypes.CDLL:
    if (name := find_library("asound")) is None:
        raise ValueError("a microphone needs ALSA: install libasound2, or alsa-lib")
    alsa = ctypes.CDLL(name)
    alsa.snd_strerror.restype, alsa.snd_pcm_readi.restype = ctypes.c_char_p, ctypes.c_long
    alsa.snd_lib_error_set_handler(_IGNORE)
    return alsa


class AlsaStream:
    """A file of signed 16-bit samples, at `rate` and with `channels`."""

    def __init__(self, name: str, timeout: float) -> None:
        self._alsa, self._pcm, self._timeout = library(), ctypes.c_void_p(), timeout
        self._due = 0.0
        pcm = ctypes.byref(self._pcm)
        self._require(self._alsa.snd_pcm_open(pcm, name.encode(), CAPTURE, NONBLOCK))
        for rate, channels in FORMATS:
            wanted = S16_LE, INTERLEAVED, channels, rate, True, BUFFER_MICROSECONDS
            if self._alsa.snd_pcm_set_params(self._pcm, *wanted) == 0:
                self.rate, self.channels = rate, channels
                return
        self.close()
        raise ValueError("the microphone gives no 16-bit mono or stereo: try its plughw: name")

    def read(self, size: int, /) -> bytes:
        width, now = 2 * self.channels, time.monotonic()
        frames = ctypes.c_ulong(min(size // width, round(READ_SECONDS * self.rate)))
        buffer = ctypes.create_string_buffer(frames.value * width)
        time.sleep(max(0, self._due - now))
        while (count := self._alsa.snd_pcm_readi(self._pcm, buffer, frames)) <= 0:
            if time.monotonic() > now + self._timeout:
                raise TimeoutError("the microphone sent nothing in time")
            if count in (0, -errno.EAGAIN):
                self._alsa.snd_pcm_wait(self._pcm, round(1000 * READ_SECONDS))
            else:  # After an overrun or a suspension, it can go on.
                self._require(self._alsa.snd_pcm_recover(self._pcm, count, True))
        earliest = now - BUFFER_MICROSECONDS / 1e6
        self._due = max(self._due, earliest) + count / self.rate / MAX_SPEED
        return buffer.raw[: count * width]

    def close(self) -> None:
        self._alsa.snd_pcm_close(self._pcm)

    def _require(self, result: int) -> None:
        if result < 0:
            cause = self._alsa.snd_strerror(result).decode()
            raise ValueError(f"the microphone failed: {cause} (`arecord -L` lists the names)")
