"""Sends samples to a server, as a file."""

import numpy as np

from earsight import AudioFormat, Client, Event, Packet
from earsight_server.media.audio import SAMPLE_RATE

PACKET = 5 * SAMPLE_RATE


def heard(client: Client, samples: np.ndarray) -> list[Event]:
    pcm = (samples.clip(-1, 1) * 32767).astype("<i2")
    packets = (
        Packet("audio", start / SAMPLE_RATE, pcm[start : start + PACKET].tobytes())
        for start in range(0, len(pcm), PACKET)
    )
    return list(client.stream(packets, live=False, audio=AudioFormat("pcm", SAMPLE_RATE)))
