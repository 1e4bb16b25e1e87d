"""Exports the SED and ASC networks."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from earsight_export.onnx.parity import SAMPLE
from earsight_export.onnx.tracing import trace_checked
from earsight_models.checkpoint import fingerprint
from earsight_models.scene.network import NO_SCENE, OPEN_THRESHOLD, THRESHOLD, Asc
from earsight_models.sound.labels import DANGERS, telling_of
from earsight_models.sound.network import Sed, StreamingSed
from earsight_protos.bundle_pb2 import (
    LABEL_ROLE_PLACE,
    LABEL_ROLE_UNTOLD,
    FeatureModel,
    SoundLabel,
    SoundModel,
)
from earsight_server.media.audio import HOP_SAMPLES, SAMPLE_RATE, Windows, read_audio

OUTPUTS = ("scores", "embedding")


def sample_patches(size: int) -> np.ndarray:
    patches = Windows(size, HOP_SAMPLES).add(read_audio(SAMPLE))
    return np.stack([patch for _, patch in patches][::4])


def sed_name(checkpoint: Path) -> str:
    return f"sed-{fingerprint(checkpoint)}"


def export_sed(folder: Path, checkpoint: Path) -> SoundModel:
    network = Sed.load(checkpoint)
    settings = network.settings
    labels = [
        SoundLabel(
            name=name,
            threshold=telling.threshold,
            danger=name in DANGERS,
            min_seconds=telling.seconds,
            certain=telling.certain,
        )
        for name, telling in zip(settings.labels, telling_of(settings), strict=True)
    ]
    model = SoundModel(name=sed_name(checkpoint), graph="sound.onnx", labels=labels)
    if HOP_SAMPLES % (settings.hop * settings.frames_per_output):  # Patches share no outputs.
        model.window = settings.samples
        inputs = {"samples": sample_patches(model.window)}
        trace_checked(network, inputs, OUTPUTS, folder / model.graph)
        return model
    model.window = HOP_SAMPLES + settings.window - settings.hop
    model.memory = settings.samples + SAMPLE_RATE  # The patch's first output hears earlier ones.
    streaming, samples = StreamingSed(network), sample_patches(model.window)
    state = np.random.default_rng(0).random((len(samples), sum(streaming.sizes)), np.float32)
    inputs = {"samples": samples, "state": state}
    trace_checked(streaming, inputs, (*OUTPUTS, "next_state"), folder / model.graph)
    return model


class _SoundsAndScene(nn.Module):
    def __init__(self, sed: Sed, asc: Asc) -> None:
        super().__init__()
        self.networks = nn.ModuleList([sed, asc])
        self.sizes = [sed.settings.samples, asc.settings.samples]

    def forward(self, samples: Tensor) -> Tensor:
        pairs = zip(self.networks, self.sizes, strict=True)
        return torch.cat([network(samples[:, -size:])[0] for network, size in pairs], 1)


def export_audio(folder: Path, sed: Path, asc: Path) -> FeatureModel:
    """Both networks' scores, joined. A graph that is in the folder already is kept."""
    both = _SoundsAndScene(Sed.load(sed), Asc.load(asc))
    name = f"{sed_name(sed)}-asc-{fingerprint(asc)}"
    model = FeatureModel(name=name, graph=f"{name}.onnx", size=max(both.sizes), precision="fp32")
    if not (path := folder / model.graph).exists():
        trace_checked(both, {"samples": sample_patches(model.size)}, ["features"], path)
    return model


def export_asc(folder: Path, checkpoint: Path) -> SoundModel:
    network = Asc.load(checkpoint)
    labels = [
        SoundLabel(
            name=name,
            threshold=OPEN_THRESHOLD if NO_SCENE in network.settings.labels else THRESHOLD,
            role=LABEL_ROLE_UNTOLD if name == NO_SCENE else LABEL_ROLE_PLACE,
        )
        for name in network.settings.labels
    ]
    model = SoundModel(
        name=f"asc-{fingerprint(checkpoint)}",
        graph="scene.onnx",
        window=network.settings.samples,
        labels=labels,
        custom=fingerprint(checkpoint) != fingerprint(Asc.shipped()),
    )
    inputs = {"samples": sample_patches(model.window)}
    trace_checked(network, inputs, ["scores"], folder / model.graph)
    return model
