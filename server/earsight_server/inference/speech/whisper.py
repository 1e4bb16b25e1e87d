"""Whisper's two graphs: sound to keys and values, then tokens to the next one's chances."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from earsight_protos.bundle_pb2 import SpeechModel
from earsight_server.runtime.device import Claim, Device
from earsight_server.runtime.graph import Binding, Graph, Tensors

from .padding import PLACES, padded

ROOM = 448  # Tokens in the KV cache: all that Whisper has positions for.
ENCODER_SHARE = 0.8  # Of the memory that the two graphs' weights leave.


class Next(NamedTuple):
    """What is known of the next token."""

    scores: np.ndarray  # The log chance of each.
    attention: np.ndarray  # How much it is heard at each place that was computed.


class Reader:
    """Reads tokens against one sound."""

    def __init__(self, binding: Binding, heard: Tensors) -> None:
        self._binding, self._heard, self._length = binding, heard, 0

    def read(self, tokens: Sequence[int]) -> Next:
        # The binding holds the sound on its device from the first run on.
        inputs = {} if self._length else dict(self._heard)
        self._length += len(tokens)
        length = np.array([self._length], np.int32)
        inputs |= {"tokens": np.array([tokens], np.int64), "last": length - 1, "length": length}
        both, places = self._binding.run(inputs).numpy()[0], len(self._heard["bias"])
        return Next(both[:-places], both[-places:])


class Whisper:
    """It has one KV cache, so only the latest reader may be used."""

    def __init__(self, model: SpeechModel, path: Callable[[str], Path], device: Device) -> None:
        shares = {model.encoder_graph: ENCODER_SHARE, model.decoder_graph: 1 - ENCODER_SHARE}
        parts = device.divided([Claim(path(name).stat().st_size, s) for name, s in shares.items()])
        self._encoder, decoder = map(Graph, map(path, shares), parts)
        self._binding, self._sinks = Binding(decoder, "next", "cpu"), list(model.sinks)
        for name, shape in decoder.shapes.items():
            if name.startswith("past_"):
                empty = np.zeros((*shape[:2], ROOM, shape[3]), decoder.floats[name])
                self._binding.keep(name, f"next_{name}", empty)

    def hear(self, samples: np.ndarray, whole: bool) -> Reader:
        """With all of the padding, or only with a sample of it."""
        samples, places, counts = padded(samples, range(PLACES) if whole else self._sinks)
        bias = np.log(counts).astype(self._encoder.floats["bias"])
        heard = self._encoder({"samples": samples, "places": places, "bias": bias})
        return Reader(self._binding, heard | {"bias": bias})
