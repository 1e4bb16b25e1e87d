"""What the served vision tower makes of each video's middle frame, computed once and cached."""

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
from earsight_server.inference.vlm.model import CaptionRequest, VisionLanguageModel
from earsight_server.inference.vlm.registry import open_vlm
from earsight_server.runtime.bundle import Bundle
from earsight_server.runtime.device import Device, usable_cores

log = logging.getLogger(__name__)
REPORT_EVERY = 100


class Example(NamedTuple):
    image: Tensor  # (patches, width)
    draft: str  # The stock model's caption, from the frame at its full size.
    captions: list[str]


def captioner(bundle: Bundle, name: str) -> tuple[VisionLanguageModel, CaptionModel]:
    for model in bundle.manifest.captioners:
        if model.name == name:
            return open_vlm(bundle.folder, model, Device(threads=usable_cores())), model
    names = ", ".join(model.name for model in bundle.manifest.captioners)
    raise BadSetup(f"the bundle has no VLM {name!r}; it has: {names or 'none'}")


def examples(videos: Sequence[Video], bundle: Bundle, size: int, cache: Path) -> list[Example]:
    vlm, stock = captioner(bundle, "vlm-stock")
    tower = fingerprint(bundle.folder / stock.vision_graph)
    found = []
    for number, video in enumerate(videos, 1):
        path = cache / f"{tower}-{size}" / f"{fingerprint(video.path)}.safetensors"
        if not path.exists():
            picture = middle_picture(video.path)
            tokens = torch.tensor(vlm.see([picture.rgb(size)]).tokens.numpy()[0]).half()
            [draft] = vlm.captions([CaptionRequest(stock, picture.rgb(stock.size))])
            write_tensors(path, {"image": tokens}, {"draft": draft})
            if number % REPORT_EVERY == 0:
                log.info("seen %d of %d frames", number, len(videos))
        with safetensors.safe_open(path, "pt") as file:
            image_tokens, draft = file.get_tensor("image").clone(), file.metadata()["draft"]
        found.append(Example(image_tokens, draft, video.captions))
    return found
