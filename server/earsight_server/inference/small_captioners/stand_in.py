"""The small captioner that writes in the VLM's place while that is behind."""

from collections.abc import Iterable
from concurrent.futures import Future

import numpy as np

from earsight_protos.bundle_pb2 import Manifest
from earsight_server.inference.features import EMBEDDING
from earsight_server.inference.image_text import ImageText
from earsight_server.media.picture import Picture
from earsight_server.runtime.engine import Engine, Model
from earsight_server.runtime.graph import Tensors
from earsight_server.runtime.runner import Charge
from earsight_server.runtime.scheduler import Priority

from .inputs import clip_inputs
from .model import SmallCaptioner, SmallCaptioners

CANDIDATES = ("scn", "adl")  # The better first. They need nothing but a frame.


def stand_in_name(manifest: Manifest) -> str:
    """Empty if the bundle has none. A user's own may know only one place, so it is never chosen."""
    shipped = {
        each.name
        for each in manifest.clip_captioners
        if not each.custom and each.features.appearance.name == EMBEDDING
    }
    usable = shipped if manifest.HasField("image_text") else ()
    return next((name for name in CANDIDATES if name in usable), "")


class StandIn(Model):
    """Its one dear step is the pass of the image-text model, which the check needs anyway."""

    def __init__(self, engine: Engine) -> None:
        self._engine, self.name = engine, stand_in_name(engine.manifest)
        self._runner = engine.runner("stand_in", self._captions, engine.batch)

    def submit(self, picture: Picture, charge: Charge) -> Future[str]:
        model = self._engine.model(ImageText)
        charge(model.cost)
        return self._runner.submit(picture.rgb(model.size), Priority.LIVE)

    def _captions(self, frames: list[np.ndarray]) -> list[str]:
        captioner = self._engine.model(SmallCaptioners).by_name[self.name]
        return of_vectors(captioner, self._engine.model(ImageText).see(frames, Priority.LIVE))


def of_vectors(captioner: SmallCaptioner, vectors: Iterable[np.ndarray]) -> list[str]:
    """A caption for each frame's embedding."""

    def clip(vector: np.ndarray) -> Tensors:
        return clip_inputs(lambda *_: vector, ["appearance"], range(1), captioner.model.frames)

    return captioner.captions([*map(clip, vectors)])
