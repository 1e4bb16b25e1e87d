"""A bundle, loaded on a device: the stages that all streams share."""

import gc
import logging
from typing import Any, Self

import numpy as np

from earsight_protos.bundle_pb2 import CaptionModel

from .answers import Answers
from .bundle import Bundle
from .decoders import decoder_claims
from .device import Claim, Device, usable_cores
from .ear import at_rest
from .errors import BadSetup
from .features import proposer_features
from .graph import Graph, Tensors, cuda_fault
from .metrics import Metrics
from .stage import Stage
from .vlm import Request, Vlm
from .writer import Writer

log = logging.getLogger(__name__)
MAX_BATCH = 16
# On a CPU, a batch of captions is hardly cheaper, and its first caption waits for its last.
MAX_CPU_CAPTIONS = 1
# Of the device's memory that the weights leave.
APPEARANCE_SHARE, MOTION_SHARE, CAPTION_SHARE = 0.15, 0.15, 0.7
# What a busy camera asks for in a second: looks, captions, and seconds of one core.
BUSY_LOOKS, BUSY_CAPTIONS, BUSY_DECODING = 1.3, 1 / 7, 0.03


def _places(bundle: Bundle, device: Device) -> tuple[dict[str, tuple[str, Device]], Device]:
    """Each graph's role and where it runs, and where the VLM does. The small ones run sooner on one
    CPU thread than they could be handed to more."""
    manifest = bundle.manifest
    features = [proposer_features(manifest)]
    for captioner in manifest.clip_captioners:
        features += [captioner.features, captioner.proposer_features]
    proposers = [manifest.proposer, *(each.proposer for each in manifest.clip_captioners)]
    places: dict[str, tuple[str, Device]] = {}
    claims: dict[str, Claim] = {}
    for role, share in (("appearance", APPEARANCE_SHARE), ("motion", MOTION_SHARE)):
        models = [getattr(each, role) for each in features if getattr(each, role).graph]
        devices = {model.graph: device.for_precision(model.precision) for model in models}
        places |= {graph: (role, each) for graph, each in devices.items()}
        sharing = [graph for graph, each in devices.items() if each == device]
        for graph in sharing:
            claims[graph] = Claim((bundle.folder / graph).stat().st_size, share / len(sharing))
    vlm_weights = sum(c.weights for c in decoder_claims(bundle.folder, manifest.captioners[0]))
    everyone = [Claim(vlm_weights, CAPTION_SHARE), *claims.values()]
    device.require_room(everyone)
    vlm, *parts = device.divided(everyone)
    places |= {graph: (places[graph][0], part) for graph, part in zip(claims, parts, strict=True)}
    small = {
        "audio": [each.audio.graph for each in features],
        "forward": [each.forward_graph for each in proposers],
        "backward": [each.backward_graph for each in proposers],
        "sound": [manifest.sound.graph],
        "scene": [manifest.scene.graph],
        "taught": [each.graph for each in manifest.taught],
    }
    places |= {graph: (role, Device()) for role in small for graph in small[role] if graph}
    return places, vlm


def _blank(model: CaptionModel) -> Request:
    return Request(model, np.zeros((model.size, model.size, 3), np.uint8))


def _warm_up(stage: Stage[Any, Any], what: str, blank: object, device: Device) -> None:
    try:
        stage.warm_up(blank, device.buckets)
    except BadSetup:
        raise
    except Exception as error:  # ONNX Runtime's errors share no narrower base.
        raise BadSetup(f"{what} does not run on {device.name}: {error}") from error


class Engine:
    def __init__(self, bundle: Bundle, device: Device, metrics: Metrics | None = None) -> None:
        self.manifest = manifest = bundle.manifest
        if not (
            manifest.captioners and manifest.HasField("proposer") and manifest.HasField("sound")
        ):
            raise BadSetup("the bundle holds only features: run `earsight export`")
        if device.name == "cuda" and (fault := cuda_fault()):
            raise BadSetup(fault)
        if device.name == "cuda" and manifest.target != "cuda":
            raise BadSetup("the bundle is tuned for a CPU: run `earsight export --device cuda`")
        self.device = device.name
        self.metrics, self._batch = metrics or Metrics(), max(device.buckets, default=1)
        folder = bundle.folder

        places, vlm_place = _places(bundle, device)
        graphs = {name: Graph(folder / name, place) for name, (_, place) in places.items()}
        vlm = Vlm(folder, manifest.captioners[0], vlm_place)
        self.writers = {each.name: Writer(folder, each) for each in manifest.clip_captioners}
        # By the path of the graph:
        self.blanks = {name: graph.blank() for name, graph in graphs.items()}
        for sound in (manifest.sound, manifest.scene, *manifest.taught):
            if sound.graph:
                self.blanks[sound.graph] = at_rest(sound, graphs[sound.graph])
        self.captioners = {model.name: model for model in manifest.captioners}
        self.answers = Answers(vlm, manifest.captioners[0], manifest.captioners[-1])
        # Each stage has a thread, so whatever fails from here on must close them.
        self.stages: dict[str, Stage[Tensors, Tensors]] = {
            name: Stage(role, graphs[name].batch, MAX_BATCH, self.metrics)
            for name, (role, _) in places.items()
        }
        self.clip_captions: dict[str, Stage[Tensors, str]] = {
            name: Stage("clip_caption", writer.captions, MAX_BATCH, self.metrics)
            for name, writer in self.writers.items()
        }
        self.captions: Stage[Request, str] = Stage(
            "caption", vlm.captions, max(device.buckets, default=MAX_CPU_CAPTIONS), self.metrics
        )
        try:
            for name, graph in graphs.items():
                _warm_up(self.stages[name], name, self.blanks[name], graph.device)
            for model in manifest.captioners:
                _warm_up(self.captions, f"the captioner {model.name}", _blank(model), device)
        except BaseException:
            self.close()
            raise

    @classmethod
    def on_best_device(
        cls, bundle: Bundle, name: str, threads: int, gpu_gb: float, metrics: Metrics
    ) -> Self:
        if name != "auto":
            return cls(bundle, Device.named(name, threads, gpu_gb), metrics)
        try:
            engine = cls(bundle, Device.named("cuda", threads, gpu_gb), metrics)
        except BadSetup as error:
            reason = str(error)
        else:
            log.info("Using CUDA")
            return engine
        gc.collect()  # The failed engine's sessions hold the GPU's memory, and lie in cycles.
        engine = cls(bundle, Device(threads=threads), metrics)
        log.info("Using the CPU, because %s", reason)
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
