"""The bundle's vision-language model, on the one thread that captions and answers take turns on."""

import numpy as np

from earsight_protos.bundle_pb2 import CaptionModel
from earsight_server.runtime.bundle import Bundle
from earsight_server.runtime.device import Claim, Device
from earsight_server.runtime.engine import Engine, Model

from .graphs import decoder_claims
from .model import CaptionRequest, Vlm

MEMORY_SHARE = 0.7  # Of the device's memory that the weights leave.
BUSY_CAPTIONS = 1 / 7  # What a busy camera asks for in a second.


class SharedVlm(Model):
    @classmethod
    def claims(cls, bundle: Bundle, device: Device) -> dict[str, Claim]:
        graphs = decoder_claims(bundle.folder, bundle.manifest.captioners[0])
        return {"vlm": Claim(sum(each.weights for each in graphs), MEMORY_SHARE)}

    def __init__(self, engine: Engine) -> None:
        models = engine.manifest.captioners
        self.captioners = {model.name: model for model in models}
        self.default, self.stock = models[0], models[-1]
        self.vlm, self._batch = Vlm(engine.folder, self.default, engine.part("vlm")), engine.batch
        # On a CPU that is one: a batch is hardly cheaper, and its first caption waits for its last.
        self.runner = engine.runner("caption", self.vlm.captions, engine.batch)
        for model in models:
            self.runner.warm_up(_blank(model), engine.device.buckets)

    def try_out(self) -> None:
        self.runner.measure(_blank(self.default), self._batch)

    @property
    def camera_cost(self) -> float:
        return BUSY_CAPTIONS * self.runner.cost


def _blank(model: CaptionModel) -> CaptionRequest:
    return CaptionRequest(model, np.zeros((model.size, model.size, 3), np.uint8))
