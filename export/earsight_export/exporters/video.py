"""Exports the video networks that Earsight trains: C3D and the proposer."""

from pathlib import Path

import numpy as np
from torch import Tensor, nn

from earsight_export.onnx.parity import SAMPLE
from earsight_export.onnx.tracing import trace_checked
from earsight_models.checkpoint import fingerprint
from earsight_models.data.clips import pictures
from earsight_models.motion.network import C3d
from earsight_models.proposer.network import OUTPUTS, Encoder, Proposer
from earsight_protos.bundle_pb2 import FeatureModel, Features, Manifest, ProposerModel
from earsight_server.inference.features import proposer_features
from earsight_server.inference.proposer import HISTORY
from earsight_server.pipeline.video.steps import Step, StepSampler
from earsight_server.runtime.graph import Graph


def _sample_steps(motion: FeatureModel) -> list[Step]:
    sampler = StepSampler(motion.size, motion.frames_per_step)
    return [step for time, picture in pictures(SAMPLE) for step in sampler.add(time, picture)]


def motion_name(checkpoint: Path) -> str:
    return f"c3d-{fingerprint(checkpoint)}"


def export_motion(folder: Path, checkpoint: Path) -> FeatureModel:
    """A graph that is in the folder already is kept."""
    network, name = C3d.load(checkpoint), motion_name(checkpoint)
    model = FeatureModel(
        name=name,
        graph=f"{name}.onnx",
        size=network.settings.size,
        frames_per_step=network.settings.frames_per_step,
        precision="fp32",
    )
    if not (folder / model.graph).exists():
        clips = np.stack([step.clip for step in _sample_steps(model)[4::8]])
        trace_checked(network, {"pixels": clips}, ("features",), folder / model.graph)
    return model


def export_proposer(folder: Path, checkpoint: Path, manifest: Manifest) -> ProposerModel:
    name = f"birrnn-{fingerprint(checkpoint)}"
    return export_encoders(folder, Proposer.load(checkpoint), name, proposer_features(manifest))


class _MotionOnly(nn.Module):
    def __init__(self, encoder: Encoder) -> None:
        super().__init__()
        self.encoder = encoder

    def forward(self, motion: Tensor, state: Tensor) -> tuple[Tensor, ...]:
        return self.encoder(None, motion, state)


def export_encoders(
    folder: Path, network: Proposer, name: str, features: Features
) -> ProposerModel:
    model, changes = network.settings.described(), network.settings.changes
    model.name = name
    model.forward_graph, model.backward_graph = f"{name}-forward.onnx", f"{name}-backward.onnx"

    steps, inputs = _sample_steps(features.motion)[: HISTORY + 1], {}
    if changes:
        frames = np.stack([step.picture.rgb(features.appearance.size) for step in steps])
        appearance = Graph(folder / features.appearance.graph)({"pixels": frames})["features"]
        appearance /= np.linalg.norm(appearance, axis=1, keepdims=True)
        inputs["appearance"] = np.stack([appearance[1:], appearance[:-1]])
    clips = np.stack([step.clip for step in steps[-3:]])
    motion = Graph(folder / features.motion.graph)({"pixels": clips})["features"]
    state = np.random.default_rng(0).uniform(-1, 1, (2, *network.ahead.core.state_shape))
    inputs |= {"motion": np.stack([motion[1:], motion[:-1]]), "state": state.astype(np.float32)}
    for encoder, graph in (
        (network.ahead, model.forward_graph),
        (network.back, model.backward_graph),
    ):
        trace_checked(encoder if changes else _MotionOnly(encoder), inputs, OUTPUTS, folder / graph)
    return model
