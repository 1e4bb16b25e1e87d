"""A bundle, loaded on a device: the stages that all streams share."""

import logging
from typing import Any, Self

import numpy as np

from .bundle import FORMAT, Bundle
from .device import Device
from .ear import at_rest
from .errors import BadSetup
from .graph import Graph, Tensors, require_cuda_provider
from .metrics import Metrics
from .stage import Stage
from .vlm import Request, Vlm

log = logging.getLogger(__name__)
MAX_BATCH = 16
# On a CPU, a batch of captions is hardly cheaper, and its first caption waits for its last.
MAX_CPU_CAPTIONS = 1
# Of the device's memory.
APPEARANCE_SHARE, MOTION_SHARE, CAPTION_SHARE = 0.15, 0.15, 0.7


class Engine:
    def __init__(self, bundle: Bundle, device: Device) -> None:
        self.manifest = manifest = bundle.manifest
        if not (
            manifest.captioners and manifest.HasField("proposer") and manifest.HasField("sound")
        ):
            raise BadSetup("the bundle holds only features: run `earsight export`")
        if device.name == "cuda":
            require_cuda_provider()
        if device.name == "cuda" and manifest.target != "cuda":
            raise BadSetup("the bundle is tuned for a CPU: run `earsight export --device cuda`")
        if manifest.format < FORMAT:
            log.warning(
                "This bundle is from an older Earsight: `earsight export` makes a better one"
            )
        self.device = device.name
        self.metrics = Metrics()
        folder = bundle.folder

        # The small graphs run sooner on one CPU thread than they could be handed to more.
        graphs = {
            "appearance": Graph(folder / manifest.appearance.graph, device.share(APPEARANCE_SHARE)),
            "motion": Graph(folder / manifest.motion.graph, device.share(MOTION_SHARE)),
            "forward": Graph(folder / manifest.proposer.forward_graph),
            "backward": Graph(folder / manifest.proposer.backward_graph),
        }
        taught = {model.name: model for model in manifest.taught}
        sounds = {"sound": manifest.sound, "scene": manifest.scene} | taught
        sounds = {name: model for name, model in sounds.items() if model.graph}
        graphs |= {name: Graph(folder / model.graph) for name, model in sounds.items()}
        vlm = Vlm(folder, manifest.captioners[0], device.share(CAPTION_SHARE))
        self.blanks = {name: graph.blank() for name, graph in graphs.items()}
        self.blanks |= {name: at_rest(model, graphs[name]) for name, model in sounds.items()}
        self.stages: dict[str, Stage[Tensors, Tensors]] = {
            name: Stage("taught" if name in taught else name, graph.batch, MAX_BATCH, self.metrics)
            for name, graph in graphs.items()
        }
        self.captioners = {model.name: model for model in manifest.captioners}
        self.captions: Stage[Request, str] = Stage(
            "caption", vlm.captions, max(device.buckets, default=MAX_CPU_CAPTIONS), self.metrics
        )
        for name, graph in graphs.items():
            self.stages[name].warm_up(self.blanks[name], graph.device.buckets)
        for model in manifest.captioners:
            blank = np.zeros((model.size, model.size, 3), np.uint8)
            self.captions.warm_up(Request(model, blank), device.buckets)

    @classmethod
    def on_best_device(cls, bundle: Bundle, name: str, threads: int, gpu_gb: float) -> Self:
        if name != "auto":
            return cls(bundle, Device.named(name, threads, gpu_gb))
        try:
            engine = cls(bundle, Device.named("cuda", threads, gpu_gb))
        except BadSetup as reason:
            engine = cls(bundle, Device(threads=threads))
            log.info("Using the CPU, because %s", reason)
        else:
            log.info("Using CUDA")
        return engine

    def close(self) -> None:
        stages: list[Stage[Any, Any]] = [self.captions, *self.stages.values()]
        for stage in stages:
            stage.close()
