"""What the served vision tower makes of each video's middle frame, computed once and cached."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import safetensors.torch
import torch
from torch import Tensor

from earsight_protos.bundle_pb2 import CaptionModel
from earsight_server.pipeline.bundle import Bundle
from earsight_server.pipeline.device import Device, usable_cores
from earsight_server.pipeline.errors import BadSetup
from earsight_server.pipeline.vlm import Request, Vlm

from ..checkpoint import fingerprint, write_tensors
from ..corpora.video import Video
from ..datasets import middle_picture

log = logging.getLogger(__name__)
REPORT_EVERY = 100


class Example(NamedTuple):
    image: Tensor  # (patches, width)
    draft: str  # The stock model's caption, from the frame at its full size.
    captions: list[str]


def captioner(bundle: Bundle, name: str) -> tuple[Vlm, CaptionModel]:
    for model in bundle.manifest.captioners:
        if model.name == name:
            return Vlm(bundle.folder, model, Device(threads=usable_cores())), model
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
            tokens = torch.tensor(vlm.decoder.see([picture.rgb(size)]).tokens.numpy()[0]).half()
            [draft] = vlm.captions([Request(stock, picture.rgb(stock.size))])
            write_tensors(path, {"image": tokens}, {"draft": draft})
            if number % REPORT_EVERY == 0:
                log.info("seen %d of %d frames", number, len(videos))
        with safetensors.safe_open(path, "pt") as file:
            image_tokens, draft = file.get_tensor("image").clone(), file.metadata()["draft"]
        found.append(Example(image_tokens, draft, video.captions))
    return found
