"""Gives a stream the captioner that it has named."""

from earsight_server.inference.small_captioners.model import SmallCaptioners
from earsight_server.pipeline.track import StreamContext

from .captioner import Captioner
from .checked_captioner import CheckedCaptioner
from .clip_captioner import ClipFeatureCaptioner
from .keyframe_captioner import KeyframeCaptioner

UNCHECKED = "vlm-stock"  # It is there to show the model as its makers ship it.


def open_captioner(name: str, context: StreamContext) -> Captioner:
    is_small = name in context.engine.model(SmallCaptioners).by_name
    captioner = (ClipFeatureCaptioner if is_small else KeyframeCaptioner)(name, context)
    return captioner if name == UNCHECKED else CheckedCaptioner(captioner, context)
