"""What the served vision tower makes of each still, or video's middle frame. It is cached."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import safetensors.torch
import torch
from torch import Tensor

from earsight_models.checkpoint import fingerprint, write_tensors
from earsight_models.data.clips import middle_picture
from earsight_models.data.video import Video
from earsight_protos.bundle_pb2 import CaptionModel
from earsight_server.errors import BadSetup
from earsight_server.inference.sentence import is_peopled
from earsight_server.inference.vlm.model import CaptionRequest, VisionLanguageModel
from earsight_server.inference.vlm.registry import open_vlm
from earsight_server.runtime.bundle import Bundle
from earsight_server.runtime.device import Device, usable_cores

from .stills import Still

log = logging.getLogger(__name__)
REPORT_EVERY = 100


class Example(NamedTuple):
    image: Tensor  # (patches, width)
    # The stock model's caption, from the frame at its full size. A still needs no such witness.
    draft: str | None
    captions: list[str]

    @property
    def is_peopled(self) -> bool:
        return is_peopled(" ".join(self.captions) if self.draft is None else self.draft)


def captioner(bundle: Bundle, name: str) -> tuple[VisionLanguageModel, CaptionModel]:
    for model in bundle.manifest.captioners:
        if model.name == name:
            return open_vlm(bundle.folder, model, Device(threads=usable_cores())), model
    names = ", ".join(model.name for model in bundle.manifest.captioners)
    raise BadSetup(f"the bundle has no VLM {name!r}; it has: {names or 'none'}")


def examples(
    sources: Sequence[Video | Still], bundle: Bundle, size: int, cache: Path
) -> list[Example]:
    vlm, stock = captioner(bundle, "vlm-stock")
    tower = fingerprint(bundle.folder / stock.vision_graph)
    found = []
    for number, source in enumerate(sources, 1):
        path = cache / f"{tower}-{size}" / f"{fingerprint(source.path)}.safetensors"
        if not path.exists():
            picture = source.picture() if isinstance(source, Still) else middle_picture(source.path)
            notes = {"file": source.path.name}
            tokens = torch.tensor(vlm.see([picture.rgb(size)]).tokens.numpy()[0]).half()
            if isinstance(source, Video):
                [notes["draft"]] = vlm.captions([CaptionRequest(stock, picture.rgb(stock.size))])
            write_tensors(path, {"image": tokens}, notes)
            if number % REPORT_EVERY == 0:
                log.info("seen %d of %d frames", number, len(sources))
        with safetensors.safe_open(path, "pt") as file:
            image_tokens, draft = file.get_tensor("image").clone(), file.metadata().get("draft")
        found.append(Example(image_tokens, draft, source.captions))
    return found
