"""The model that finds objects of common kinds."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from earsight_server.media.box import Box
from earsight_server.media.picture import Picture
from earsight_server.runtime.bundle import Bundle
from earsight_server.runtime.device import Claim, Device
from earsight_server.runtime.engine import Engine, Model
from earsight_server.runtime.graph import Graph, Tensors
from earsight_server.runtime.runner import Charge
from earsight_server.runtime.scheduler import Priority

from .features import BUSY_LOOKS

MEMORY_SHARE = 0.2  # Of the device's memory that the weights leave.
# A picture is squeezed to the nearest of these shapes, since cuDNN plans anew for each.
ASPECTS = (4 / 3, 16 / 9, 1, 3 / 4, 9 / 16)
STRIDE = 32
MAX_BATCH = 4  # A picture's maps take tens of megabytes.
SAME_OBJECT = 0.7  # The IoU above which two boxes count as one.


class Detection(NamedTuple):
    box: Box
    label: str
    score: float


@dataclass(frozen=True)
class Detections:
    labels: tuple[str, ...]
    boxes: np.ndarray  # (count, 4): left, top, right and bottom, as shares of the upright picture.
    chances: np.ndarray  # (count, labels). What a row lacks of 1 is the chance that it is nothing.

    def found(self, least: float, labels: Collection[str] | None = None) -> list[Detection]:
        """One for each object, the surest first. A score is the chance of the box's best label, or
        given labels, the chance that it is any of those."""
        wanted = self.chances * [labels is None or each in labels for each in self.labels]
        scores = wanted.max(1) if labels is None else wanted.sum(1)
        found: list[Detection] = []
        for row in np.argsort(-scores)[: np.count_nonzero(scores >= least)]:
            box, label = Box(*self.boxes[row].tolist()), self.labels[wanted[row].argmax()]
            if all(box.iou(each.box) <= SAME_OBJECT for each in found):
                found.append(Detection(box, label, min(float(scores[row]), 1.0)))
        return found


def input_size(width: int, height: int, area: int) -> tuple[int, int]:
    aspect = min(ASPECTS, key=lambda each: abs(math.log(each * height / width)))
    across, down = (round(math.sqrt(area * each) / STRIDE) for each in (aspect, 1 / aspect))
    return across * STRIDE, down * STRIDE


class Detector(Model):
    at_start, for_cameras = False, True

    @classmethod
    def claims(cls, bundle: Bundle, device: Device) -> dict[str, Claim]:
        graph = bundle.manifest.detector.graph
        return {"detector": Claim(bundle.size(graph), MEMORY_SHARE)} if graph else {}

    def __init__(self, engine: Engine) -> None:
        engine.bundle.require("detector")
        model = engine.manifest.detector
        self.labels, self._area = tuple(model.labels), model.area
        self._graph = Graph(engine.bundle.path(model.graph), device := engine.part("detector"))
        batch = min(device.batch, MAX_BATCH)
        self._runner = engine.runner("detector", self._compute, batch, device)
        for aspect in ASPECTS:
            self._runner.warm_up(self._blank(aspect), device.buckets)

    def detect(
        self, picture: Picture, priority: Priority, charge: Charge | None = None
    ) -> Detections:
        pixels = picture.resized(*input_size(*picture.size, self._area))
        result = self._runner.caller(priority, charge)(pixels)
        return Detections(self.labels, result["boxes"], result["chances"])

    def try_out(self) -> None:
        self._runner.measure(self._blank(ASPECTS[0]), MAX_BATCH)

    @property
    def camera_cost(self) -> float:
        return BUSY_LOOKS * self._runner.cost

    def _blank(self, aspect: float) -> np.ndarray:
        width, height = input_size(round(1000 * aspect), 1000, self._area)
        return np.zeros((height, width, 3), np.uint8)

    def _compute(self, pictures: list[np.ndarray]) -> list[Tensors]:
        results: dict[int, Tensors] = {}
        for shape in {each.shape for each in pictures}:
            rows = [row for row, each in enumerate(pictures) if each.shape == shape]
            batch = self._graph.batch([{"pixels": pictures[row]} for row in rows])
            results.update(zip(rows, batch, strict=True))
        return [results[row] for row in range(len(pictures))]
