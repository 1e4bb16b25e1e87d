"""Finds the code for the architecture that a manifest names."""

from pathlib import Path

from earsight_protos.bundle_pb2 import CaptionModel
from earsight_server.errors import BadSetup
from earsight_server.inference.discovery import implementations
from earsight_server.runtime.device import Device

from .model import VisionLanguageModel


def architecture_of(model: CaptionModel) -> type[VisionLanguageModel]:
    known = {each.architecture: each for each in implementations(VisionLanguageModel, __package__)}
    if model.architecture not in known:
        raise BadSetup(
            f"the captioner {model.name} has the architecture {model.architecture!r}, and this "
            f"Earsight runs only {', '.join(known)}: upgrade it, or run `earsight export`"
        )
    return known[model.architecture]


def open_vlm(folder: Path, model: CaptionModel, device: Device) -> VisionLanguageModel:
    return architecture_of(model)(folder, model, device)
