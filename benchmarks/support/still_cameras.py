"""A camera's recording of a view in which nothing happens, and the settings that pull it."""

import av
import numpy as np

from tests.support import oddities

FPS = 15


def recording(key_seconds: int = 2, bit_rate: int = 2_000_000) -> bytes:
    """A still view at 720p with a sensor's noise. With no bit rate, it has a fixed quality."""
    rng = np.random.default_rng(0)
    view = oddities.frame("coffee", 1280, 720).to_ndarray()
    noisy = [(view + rng.normal(0, 3, view.shape)).clip(0, 255).astype("u1") for _ in range(7)]
    frames = [av.VideoFrame.from_ndarray(noisy[n % 7]) for n in range(12 * FPS)]
    options = {"preset": "veryfast", "tune": "zerolatency"}
    times, rate = np.arange(len(frames)) / FPS, {"bit_rate": bit_rate, "framerate": FPS}
    return oddities.video(frames, times, options=options, gop_size=key_seconds * FPS, **rate)


def configured(url: str, count: int) -> str:
    return "".join(f'[cameras.c{n}]\nurl = "{url}"\n' for n in range(count))
