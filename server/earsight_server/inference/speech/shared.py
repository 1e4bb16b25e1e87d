"""The bundle's speech model, on the one thread that all streams take turns on."""

import time

import numpy as np
from tokenizers import Tokenizer

from earsight_server.media.audio import SAMPLE_RATE
from earsight_server.runtime.bundle import Bundle
from earsight_server.runtime.device import Claim, Device
from earsight_server.runtime.engine import Engine, Model
from earsight_server.runtime.runner import Charge
from earsight_server.runtime.scheduler import Priority

from .transcript import SpeechRequest, Transcript
from .whisper import Whisper
from .writer import Writer

MEMORY_SHARE = 0.2  # Of the device's memory that the weights leave.


class SharedWhisper(Model):
    at_start = False

    @classmethod
    def claims(cls, bundle: Bundle, device: Device) -> dict[str, Claim]:
        model = bundle.manifest.speech
        graphs = model.encoder_graph, model.decoder_graph
        return {"speech": Claim(sum(map(bundle.size, graphs)), MEMORY_SHARE)} if all(graphs) else {}

    def __init__(self, engine: Engine) -> None:
        engine.bundle.require("speech")
        model, path, device = engine.manifest.speech, engine.bundle.path, engine.part("speech")
        tokenizer = Tokenizer.from_file(str(path(model.tokenizer)))
        self._writer = Writer(Whisper(model, path, device), tokenizer, model)
        # Utterances differ in length, so a batch would mostly be padding.
        self.runner = engine.runner("speech", self._compute, 1, device)
        self.runner.warm_up(SpeechRequest(np.zeros(SAMPLE_RATE, np.float32)), device.buckets)

    def write(
        self, request: SpeechRequest, priority: Priority, charge: Charge | None = None
    ) -> Transcript:
        transcript, seconds = self.runner.submit(request, priority).result()
        if charge:
            charge(seconds)
        return transcript

    def _compute(self, requests: list[SpeechRequest]) -> list[tuple[Transcript, float]]:
        """With the seconds that it took, since no two utterances cost the same."""
        [request], began = requests, time.monotonic()
        return [(self._writer.write(request), time.monotonic() - began)]
