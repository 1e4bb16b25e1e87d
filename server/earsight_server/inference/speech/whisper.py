"""Whisper's two graphs: sound to keys and values, then tokens to the next one's chances."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from earsight_protos.bundle_pb2 import SpeechModel
from earsight_server.runtime.device import Claim, Device
from earsight_server.runtime.graph import Binding, Graph, Tensors

from .padding import PLACES, padded
from .tokens import Tokens

ROOM = 448  # Tokens in the KV cache: all that Whisper has positions for.
ENCODER_SHARE = 0.8  # Of the memory that the two graphs' weights leave.


class Next(NamedTuple):
    """What is known of the next token."""

    scores: np.ndarray  # The log chance of each.
    attention: np.ndarray  # How much it is heard at each place that was computed.


class Reader:
    """Reads texts against one sound. It reads only what a text does not share with the last."""

    def __init__(self, binding: Binding, heard: Tensors) -> None:
        self._binding, self._heard = binding, heard
        self._held: Tokens = ()  # In the KV cache.
        self._known: dict[Tokens, Next] = {}

    def after(self, tokens: Tokens) -> Next:
        if tokens not in self._known:
            # The binding holds the sound on its device from the first run on.
            inputs = {} if self._held else dict(self._heard)
            shared = next(n for n in range(len(tokens))[::-1] if tokens[:n] == self._held[:n])
            length, self._held = np.array([len(tokens)], np.int32), tokens
            inputs |= {"tokens": np.array([tokens[shared:]]), "last": length - 1, "length": length}
            both, places = self._binding.run(inputs).numpy()[0].copy(), len(self._heard["bias"])
            self._known[tokens] = Next(both[:-places], both[-places:])
        return self._known[tokens]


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
