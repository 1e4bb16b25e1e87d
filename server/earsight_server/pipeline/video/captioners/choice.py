"""Gives a stream the captioner that it has named."""

from earsight_server.inference.small_captioners.model import SmallCaptioners
from earsight_server.inference.small_captioners.stand_in import StandIn
from earsight_server.pipeline.track import StreamContext

from .captioner import Captioner
from .checked_captioner import CheckedCaptioner
from .clip_captioner import ClipFeatureCaptioner
from .keyframe_captioner import KeyframeCaptioner

UNCHECKED = "vlm-stock"  # It is there to show the model as its makers ship it.


def open_captioner(name: str, context: StreamContext) -> Captioner:
    if name in context.engine.model(SmallCaptioners).by_name:
        return CheckedCaptioner(ClipFeatureCaptioner(name, context), context)
    if name == UNCHECKED:
        return KeyframeCaptioner(name, context, None)
    # A file waits for the VLM, so that it always gives the same events.
    stand_in = context.engine.model(StandIn)
    own = KeyframeCaptioner(name, context, stand_in if context.live and stand_in.name else None)
    return CheckedCaptioner(own, context)
