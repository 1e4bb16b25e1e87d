"""The networks whose features the proposer and the small captioners read: Inception-V4 for
appearance, C3D for motion, and for some captioners SigLIP2, or one for audio."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from earsight_protos.bundle_pb2 import ClipCaptioner, FeatureModel, Features, Manifest
from earsight_server.runtime.bundle import Bundle
from earsight_server.runtime.device import Claim, Device
from earsight_server.runtime.engine import Engine, Model
from earsight_server.runtime.graph import Infer, Tensors
from earsight_server.runtime.runner import Charge
from earsight_server.runtime.scheduler import Priority

from .image_text import ImageText

STEP_SECONDS = 0.5
CLIP_FRAMES = 16
# The appearance that has no graph of its own: it is the vector of the bundle's `image_text`.
EMBEDDING = "siglip2@224"
VISUAL_ROLES = ("appearance", "motion")
MEMORY_SHARE = 0.15  # For each visual role, of the device's memory that the weights leave.
BUSY_LOOKS = 1.3  # How often a busy camera's view changes, in a second.

Look = Callable[[], np.ndarray]
NOTHING = np.zeros(0)


@dataclass(frozen=True)
class Observation:
    """All that the timeline knows of one step."""

    time: float
    appearance: np.ndarray  # Of unit length.
    motion: np.ndarray
    usable: bool
    settled: bool
    look: Look = NOTHING.copy  # Gives the appearance as its graph does. One view has one look.

    def features(self, role: str) -> np.ndarray:
        return self.motion if role == "motion" else self.look()


def proposer_features(manifest: Manifest, captioner: ClipCaptioner | None = None) -> Features:
    """Of the bundle's proposer, or of the one that finds a captioner's events."""
    features = Features(step=STEP_SECONDS, appearance=manifest.appearance, motion=manifest.motion)
    own = captioner.proposer_features if captioner else Features()
    for role in visual_roles(own):
        getattr(features, role).CopyFrom(getattr(own, role))
    return features


def visual_roles(features: Features) -> list[str]:
    return [role for role in VISUAL_ROLES if source_of(getattr(features, role))]


def source_of(model: FeatureModel) -> str:
    """What computes it: its graph's path, or else `EMBEDDING`. Empty if there is no such model."""
    return model.graph or model.name


class FeatureNetworks(Model):
    """Every feature graph of the bundle, each loaded once."""

    @classmethod
    def claims(cls, bundle: Bundle, device: Device) -> dict[str, Claim]:
        claims = {}
        for role in VISUAL_ROLES:
            models = _models(bundle.manifest, role)
            own = [each.graph for each in models if device.for_precision(each.precision) == device]
            for graph in own:
                claims[graph] = Claim(
                    (bundle.folder / graph).stat().st_size, MEMORY_SHARE / len(own)
                )
        return claims

    def __init__(self, engine: Engine) -> None:
        self._graphs = {
            model.graph: engine.share(model.graph, role, engine.part(model.graph, model.precision))
            for role in VISUAL_ROLES
            for model in _models(engine.manifest, role)
        }
        for model in _models(engine.manifest, "audio"):
            self._graphs[model.graph] = engine.share(model.graph, "audio")
        default = engine.manifest.appearance.graph, engine.manifest.motion.graph
        self._default, self._batch = [self._graphs[each] for each in default if each], engine.batch
        self._engine = engine

    def callers(self, priority: Priority, charge: Charge | None = None) -> dict[str, Infer]:
        """By `source_of` each model."""

        def embed(item: Tensors) -> Tensors:
            [vector] = self._engine.model(ImageText).see([item["pixels"]], priority, charge)
            return {"features": vector}

        own = {path: each.runner.caller(priority, charge) for path, each in self._graphs.items()}
        return own | {EMBEDDING: embed}

    def try_out(self) -> None:
        for each in self._default:
            each.runner.measure(each.graph.blank(), self._batch)

    @property
    def camera_cost(self) -> float:
        return BUSY_LOOKS * sum(each.runner.cost for each in self._default)


def _models(manifest: Manifest, role: str) -> list[FeatureModel]:
    """One for each graph."""
    features = [proposer_features(manifest)]
    for captioner in manifest.clip_captioners:
        features += [captioner.features, captioner.proposer_features]
    models = (getattr(each, role) for each in features)
    return list({model.graph: model for model in models if model.graph}.values())
