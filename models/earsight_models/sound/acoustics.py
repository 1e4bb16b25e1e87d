"""What lies between a sound and the server: a room or a street, distance, and a codec."""

import av
import numpy as np
from scipy import signal

from earsight_server.media.audio import SAMPLE_RATE

from .synthesis.waves import Random, log_uniform, times

ROOM_SECONDS, STREET_SECONDS = 0.9, 2.5  # The longest reverberation.
MU = 255


def from_afar(rng: Random, samples: np.ndarray, longest: float) -> np.ndarray:
    """With a few echoes and a tail, which at a distance outweigh the direct sound, and duller."""
    t = times(log_uniform(rng, 0.1, longest))
    response = rng.standard_normal(len(t))
    response[rng.integers(len(t) // 3, size=6)] *= rng.uniform(1, 40)
    response *= np.exp(-6.9 * t / t[-1])
    response *= log_uniform(rng, 0.1, 3) / np.linalg.norm(response)
    response[0] = 1
    low_pass = signal.butter(1, log_uniform(rng, 1200, 7900), fs=SAMPLE_RATE)
    return signal.fftconvolve(samples, signal.lfilter(*low_pass, response).astype(np.float32))


def g711(samples: np.ndarray) -> np.ndarray:
    """8 kHz and 8 bits of mu-law, as cameras send it."""
    narrow = signal.resample_poly(samples, 1, 2).clip(-1, 1)
    steps = np.round(127 * np.log1p(MU * np.abs(narrow)) / np.log1p(MU)) / 127
    return signal.resample_poly(np.sign(narrow) * np.expm1(steps * np.log1p(MU)) / MU, 2, 1)


def opus(samples: np.ndarray, bits_per_second: int) -> np.ndarray:
    encoder, decoder = (
        av.CodecContext.create("libopus", "w"),
        av.CodecContext.create("libopus", "r"),
    )
    for codec in (encoder, decoder):
        codec.sample_rate, codec.layout = SAMPLE_RATE, "mono"
    encoder.format, encoder.bit_rate = "flt", bits_per_second
    encoder.options = {"frame_duration": "60", "compression_level": "2"}
    frame = av.AudioFrame.from_ndarray(samples[None].astype(np.float32), "flt", "mono")
    frame.sample_rate = SAMPLE_RATE
    packets = [*encoder.encode(frame), *encoder.encode(None)]
    frames = [each for packet in packets for each in decoder.decode(packet)]
    decoded = np.concatenate([each.to_ndarray()[0] for each in frames]) / 2**15
    return signal.resample_poly(decoded, SAMPLE_RATE, frames[0].sample_rate)


def transmitted(rng: Random, samples: np.ndarray) -> np.ndarray:
    """At times clipped, or through G.711 or Opus."""
    samples, draw = samples / np.abs(samples).max(), rng.random()
    if draw < 0.07:
        return np.tanh(samples * rng.uniform(2, 8))
    if draw < 0.17:
        return g711(samples * log_uniform(rng, 0.02, 1))
    if draw < 0.27:
        return opus(samples / 2, int(rng.choice([12_000, 16_000, 24_000, 32_000])))
    return samples
