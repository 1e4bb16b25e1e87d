"""A bundle, loaded on a device: the stages that all streams share."""

import logging
from typing import Any, Self

import numpy as np

from earsight_protos.bundle_pb2 import CaptionModel, Manifest

from .answers import Answers
from .bundle import Bundle
from .device import Device, usable_cores
from .ear import at_rest
from .errors import BadSetup
from .features import proposer_features
from .graph import Graph, Tensors, require_cuda_provider
from .metrics import Metrics
from .stage import Stage
from .vlm import Request, Vlm
from .writer import Writer

log = logging.getLogger(__name__)
MAX_BATCH = 16
# On a CPU, a batch of captions is hardly cheaper, and its first caption waits for its last.
MAX_CPU_CAPTIONS = 1
# Of the device's memory.
APPEARANCE_SHARE, MOTION_SHARE, CAPTION_SHARE = 0.15, 0.15, 0.7
# What a busy camera asks for in a second: looks, captions, and seconds of one core.
BUSY_LOOKS, BUSY_CAPTIONS, BUSY_DECODING = 1.3, 1 / 7, 0.03


def _places(manifest: Manifest, device: Device) -> dict[str, tuple[str, Device]]:
    """Each graph's role, and where it runs. The small ones run sooner on one CPU thread than they
    could be handed to more."""
    features = [proposer_features(manifest)]
    for captioner in manifest.clip_captioners:
        features += [captioner.features, captioner.proposer_features]
    proposers = [manifest.proposer, *(each.proposer for each in manifest.clip_captioners)]
    places: dict[str, tuple[str, Device]] = {}
    for role, share in (("appearance", APPEARANCE_SHARE), ("motion", MOTION_SHARE)):
        models = [getattr(each, role) for each in features if getattr(each, role).graph]
        devices = {model.graph: device.for_precision(model.precision) for model in models}
        sharing = sum(each == device for each in devices.values()) or 1
        places |= {graph: (role, each.share(share / sharing)) for graph, each in devices.items()}
    small = {
        "audio": [each.audio.graph for each in features],
        "forward": [each.forward_graph for each in proposers],
        "backward": [each.backward_graph for each in proposers],
        "sound": [manifest.sound.graph],
        "scene": [manifest.scene.graph],
        "taught": [each.graph for each in manifest.taught],
    }
    return places | {graph: (role, Device()) for role in small for graph in small[role] if graph}


def _blank(model: CaptionModel) -> Request:
    return Request(model, np.zeros((model.size, model.size, 3), np.uint8))


class Engine:
    def __init__(self, bundle: Bundle, device: Device, metrics: Metrics | None = None) -> None:
        self.manifest = manifest = bundle.manifest
        if not (
            manifest.captioners and manifest.HasField("proposer") and manifest.HasField("sound")
        ):
            raise BadSetup("the bundle holds only features: run `earsight export`")
        if device.name == "cuda":
            require_cuda_provider()
        if device.name == "cuda" and manifest.target != "cuda":
            raise BadSetup("the bundle is tuned for a CPU: run `earsight export --device cuda`")
        if not manifest.captioners[0].context:
            log.warning(
                "This bundle is from an older Earsight: `earsight export` makes a better one"
            )
        self.device = device.name
        self.metrics, self._batch = metrics or Metrics(), max(device.buckets, default=1)
        folder = bundle.folder

        places = _places(manifest, device)
        graphs = {name: Graph(folder / name, place) for name, (_, place) in places.items()}
        vlm = Vlm(folder, manifest.captioners[0], device.share(CAPTION_SHARE))
        self.writers = {each.name: Writer(folder, each) for each in manifest.clip_captioners}
        # By the path of the graph:
        self.blanks = {name: graph.blank() for name, graph in graphs.items()}
        for sound in (manifest.sound, manifest.scene, *manifest.taught):
            if sound.graph:
                self.blanks[sound.graph] = at_rest(sound, graphs[sound.graph])
        self.stages: dict[str, Stage[Tensors, Tensors]] = {
            name: Stage(role, graphs[name].batch, MAX_BATCH, self.metrics)
            for name, (role, _) in places.items()
        }
        self.clip_captions: dict[str, Stage[Tensors, str]] = {
            name: Stage("clip_caption", writer.captions, MAX_BATCH, self.metrics)
            for name, writer in self.writers.items()
        }
        self.captioners = {model.name: model for model in manifest.captioners}
        self.answers = Answers(vlm, manifest.captioners[0], manifest.captioners[-1])
        self.captions: Stage[Request, str] = Stage(
            "caption", vlm.captions, max(device.buckets, default=MAX_CPU_CAPTIONS), self.metrics
        )
        for name, graph in graphs.items():
            self.stages[name].warm_up(self.blanks[name], graph.device.buckets)
        for model in manifest.captioners:
            self.captions.warm_up(_blank(model), device.buckets)

    @classmethod
    def on_best_device(
        cls, bundle: Bundle, name: str, threads: int, gpu_gb: float, metrics: Metrics
    ) -> Self:
        if name != "auto":
            return cls(bundle, Device.named(name, threads, gpu_gb), metrics)
        try:
            engine = cls(bundle, Device.named("cuda", threads, gpu_gb), metrics)
        except BadSetup as reason:
            engine = cls(bundle, Device(threads=threads), metrics)
            log.info("Using the CPU, because %s", reason)
        else:
            log.info("Using CUDA")
        return engine

    def try_out(self) -> None:
        """Runs the models that a default stream needs, and times the large ones."""
        manifest = self.manifest
        for graph in (manifest.sound.graph, manifest.proposer.forward_graph):
            self.stages[graph].caller(live=False)(self.blanks[graph])
        for graph in filter(None, (manifest.appearance.graph, manifest.motion.graph)):
            self.stages[graph].measure(self.blanks[graph], self._batch)
        self.captions.measure(_blank(manifest.captioners[0]), self._batch)

    @property
    def camera_cost(self) -> float:
        """The share of the machine that a busy camera takes."""
        graphs = filter(None, (self.manifest.appearance.graph, self.manifest.motion.graph))
        looks = BUSY_LOOKS * sum(self.stages[graph].cost for graph in graphs)
        return looks + BUSY_CAPTIONS * self.captions.cost + BUSY_DECODING / usable_cores()

    def close(self) -> None:
        stages: list[Stage[Any, Any]] = [*self.clip_captions.values(), *self.stages.values()]
        for stage in (self.captions, *stages):
            stage.close()
