"""A bundle, loaded on a device: the stages that all streams share."""

import logging
from typing import Any, Self

import numpy as np

from earsight_protos.bundle_pb2 import CaptionModel

from .bundle import Bundle
from .errors import BadSetup
from .graph import Graph, Tensors, has_cuda_provider
from .metrics import Metrics
from .stage import Stage
from .vlm import Vlm

log = logging.getLogger(__name__)
MAX_BATCH = 16


class Engine:
    def __init__(self, bundle: Bundle, device: str, threads: int) -> None:
        self.manifest = manifest = bundle.manifest
        if not (
            manifest.captioners and manifest.HasField("proposer") and manifest.HasField("sound")
        ):
            raise BadSetup("the bundle holds only features: run `earsight export`")
        if device == "cuda" and not has_cuda_provider():
            raise BadSetup("this ONNX Runtime has no CUDA provider: install earsight[gpu]")
        if device == "cuda" and manifest.target != "cuda":
            raise BadSetup("the bundle is tuned for a CPU: run `earsight export --device cuda`")
        self.device = device
        self.metrics = Metrics()
        folder = bundle.folder

        # The small graphs run sooner on one CPU thread than they could be handed to more.
        graphs = {
            "appearance": Graph(folder / manifest.appearance.graph, device, threads),
            "motion": Graph(folder / manifest.motion.graph, device, threads),
            "forward": Graph(folder / manifest.proposer.forward_graph),
            "backward": Graph(folder / manifest.proposer.backward_graph),
            "sound": Graph(folder / manifest.sound.graph),
        }
        vlms = [Vlm(folder, model, device, threads) for model in manifest.captioners]
        self.state_shape = graphs["forward"].shapes["state"][1:]
        self.stages: dict[str, Stage[Tensors, Tensors]] = {
            name: Stage(name, graph.batch, MAX_BATCH, self.metrics)
            for name, graph in graphs.items()
        }
        self.captioners: dict[str, tuple[CaptionModel, Stage[np.ndarray, str]]] = {
            vlm.model.name: (vlm.model, Stage("caption", vlm.captions, 1, self.metrics))
            for vlm in vlms
        }

    @classmethod
    def on_best_device(cls, bundle: Bundle, device: str, threads: int) -> Self:
        if device != "auto":
            return cls(bundle, device, threads)
        try:
            engine = cls(bundle, "cuda", threads)
        except BadSetup as reason:
            engine = cls(bundle, "cpu", threads)
            log.info("Using the CPU, because %s", reason)
        else:
            log.info("Using CUDA")
        return engine

    def close(self) -> None:
        stages: list[Stage[Any, Any]] = [stage for _, stage in self.captioners.values()]
        for stage in [*stages, *self.stages.values()]:
            stage.close()
