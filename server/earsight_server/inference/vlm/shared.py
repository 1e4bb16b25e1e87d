"""The bundle's vision-language model, on the one thread that captions and answers take turns on."""

from copy import deepcopy
from functools import cached_property

import numpy as np

from earsight_protos.bundle_pb2 import CaptionModel
from earsight_server.runtime.bundle import Bundle
from earsight_server.runtime.device import GB, Claim, Device
from earsight_server.runtime.engine import Engine, Model

from .model import CaptionRequest, Image
from .registry import architecture_of, open_vlm

MEMORY_SHARE = 0.7  # Of the device's memory that the weights leave.
ROOM_TO_MERGE = 3 * GB  # For a GPU's graphs. The default `gpu_memory` leaves just over this.
BUSY_CAPTIONS = 1 / 7  # What a busy camera asks for in a second.


class SharedVlm(Model):
    @classmethod
    def claims(cls, bundle: Bundle, device: Device) -> dict[str, Claim]:
        model = _within(device, bundle.manifest.captioners[0])
        graphs = architecture_of(model).claims(bundle.folder, model)
        return {"vlm": Claim(sum(each.weights for each in graphs), MEMORY_SHARE)}

    def __init__(self, engine: Engine) -> None:
        models = engine.manifest.captioners
        self.captioners = {model.name: model for model in models}
        self.default, self.stock = models[0], next((m for m in models if m.answers), models[0])
        self.vlm = open_vlm(engine.folder, _within(engine.device, self.default), engine.part("vlm"))
        self._batch = engine.batch
        # On a CPU that is one: a batch is hardly cheaper, and its first caption waits for its last.
        self.runner = engine.runner("caption", self.vlm.captions, engine.batch)
        for model in models:
            self.runner.warm_up(_blank(model), engine.device.buckets)

    @cached_property
    def blank_view(self) -> Image:
        """For the runner's thread."""
        return self.vlm.see([np.full((self.stock.size, self.stock.size, 3), 128, np.uint8)])

    def try_out(self) -> None:
        self.runner.measure(_blank(self.default), self._batch)

    @property
    def camera_cost(self) -> float:
        return BUSY_CAPTIONS * self.runner.cost


def _within(device: Device, model: CaptionModel) -> CaptionModel:
    """Without its merged decoder, unless a GPU has room for that beside the other."""
    fitted = deepcopy(model)
    if device.name != "cuda" or device.memory < ROOM_TO_MERGE:
        fitted.ClearField("merged_graph")
    return fitted


def _blank(model: CaptionModel) -> CaptionRequest:
    return CaptionRequest(model, np.zeros((model.size, model.size, 3), np.uint8))
