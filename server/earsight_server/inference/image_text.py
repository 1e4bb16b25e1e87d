"""The model that says how well any words fit a picture."""

import threading
import weakref
from collections.abc import Sequence
from concurrent.futures import Future

import numpy as np

from earsight_server.runtime.bundle import Bundle
from earsight_server.runtime.device import Claim, Device
from earsight_server.runtime.engine import Engine, Model
from earsight_server.runtime.graph import Graph, Tensors
from earsight_server.runtime.runner import Charge
from earsight_server.runtime.scheduler import Priority

from .texts import TextVectors

IMAGE_SHARE, TEXT_SHARE = 0.1, 0.04  # Of the device's memory that the weights leave.
BUSY_CROPS = 0.3  # What a busy camera asks for in a second: for new tracks, and for captions.


class TextTower(Model):
    """It is the larger half, and is loaded only for a text that the export did not know."""

    at_start = False

    @classmethod
    def claims(cls, bundle: Bundle, device: Device) -> dict[str, Claim]:
        graph = bundle.manifest.image_text.text_graph
        return {"text": Claim(bundle.size(graph), TEXT_SHARE)} if graph else {}

    def __init__(self, engine: Engine) -> None:
        engine.bundle.require("image_text")
        model = engine.manifest.image_text
        self.vectors = TextVectors(engine, "text", model.text_graph, model.tokenizer)


class ImageText(Model):
    at_start, for_cameras = False, True

    @classmethod
    def claims(cls, bundle: Bundle, device: Device) -> dict[str, Claim]:
        graph = bundle.manifest.image_text.image_graph
        return {"image": Claim(bundle.size(graph), IMAGE_SHARE)} if graph else {}

    def __init__(self, engine: Engine) -> None:
        engine.bundle.require("image_text")
        model, self._engine = engine.manifest.image_text, engine
        self.source, self.size = model.source, model.size
        self.scale, self.bias = model.scale, model.bias
        with np.load(engine.bundle.path(model.vocabulary)) as known:
            self._known = dict(zip(known["texts"].tolist(), known["vectors"], strict=True))
        self._graph = Graph(engine.bundle.path(model.image_graph), device := engine.part("image"))
        self._runner = engine.runner("image", self._graph.batch, device.batch, device)
        self._runner.warm_up(self._graph.blank(), device.buckets)
        self._seen: dict[int, Future[Tensors]] = {}  # By the identity of pixels that still exist.
        self._asking = threading.Lock()

    def see(
        self, crops: Sequence[np.ndarray], priority: Priority, charge: Charge | None = None
    ) -> np.ndarray:
        """(size, size, 3) uint8 crops -> (crops, units), each of length 1. An array is seen only
        once, so a captioner and its check share one pass over `Picture.rgb`."""
        with self._asking:
            new = {id(crop): crop for crop in crops if id(crop) not in self._seen}
            for key, crop in new.items():
                self._seen[key] = self._runner.submit({"pixels": crop}, priority)
                weakref.finalize(crop, self._seen.pop, key)
        if charge and new:
            charge(self.cost * len(new))
        return np.array([self._seen[id(crop)].result()["vector"] for crop in crops])

    def knows(self, text: str) -> bool:
        """Whether the export stored its vector, so that reading it loads nothing."""
        return text in self._known

    def read(self, texts: Sequence[str], priority: Priority = Priority.LIVE) -> np.ndarray:
        """(texts, units), each of length 1."""
        new = [text for text in texts if text not in self._known]
        read = iter(self._engine.model(TextTower).vectors(new, priority) if new else ())
        return np.array([self._known[t] if t in self._known else next(read) for t in texts])

    def logits(self, seen: np.ndarray, read: np.ndarray) -> np.ndarray:
        """(crops, texts): the log odds that a text is a crop's own caption."""
        return self.scale * seen @ read.T + self.bias

    def try_out(self) -> None:
        self._runner.measure(self._graph.blank(), self._graph.device.batch)

    @property
    def cost(self) -> float:
        """The seconds that one crop takes."""
        return self._runner.cost

    @property
    def camera_cost(self) -> float:
        return BUSY_CROPS * self.cost
