"""Exports the video networks that Earsight trains: C3D and the proposer."""

from pathlib import Path

import numpy as np

from earsight_models.checkpoint import fingerprint
from earsight_models.datasets import pictures
from earsight_models.motion.network import C3d
from earsight_models.proposer.network import OUTPUTS, Proposer
from earsight_protos.bundle_pb2 import FeatureModel, Manifest, ProposerModel
from earsight_server.pipeline.graph import Graph
from earsight_server.pipeline.proposals import HISTORY
from earsight_server.pipeline.steps import Step, StepSampler

from .parity import SAMPLE
from .tracing import trace_checked


def _sample_steps(motion: FeatureModel) -> list[Step]:
    sampler = StepSampler(motion.size, motion.frames_per_step)
    return [step for time, picture in pictures(SAMPLE) for step in sampler.add(time, picture)]


def motion_name(checkpoint: Path) -> str:
    return f"c3d-{fingerprint(checkpoint)}"


def export_motion(folder: Path, checkpoint: Path) -> FeatureModel:
    network = C3d.load(checkpoint)
    model = FeatureModel(
        name=motion_name(checkpoint),
        graph="motion.onnx",
        size=network.settings.size,
        frames_per_step=network.settings.frames_per_step,
    )
    clips = np.stack([step.clip for step in _sample_steps(model)[4::8]])
    trace_checked(network, {"pixels": clips}, ("features",), folder / model.graph)
    return model


def export_proposer(folder: Path, checkpoint: Path, manifest: Manifest) -> ProposerModel:
    network = Proposer.load(checkpoint)
    model = network.settings.described()
    model.name = f"birrnn-{fingerprint(checkpoint)}"
    model.forward_graph, model.backward_graph = "proposer-forward.onnx", "proposer-backward.onnx"

    steps = _sample_steps(manifest.motion)[: HISTORY + 1]
    frames = np.stack([step.picture.rgb(manifest.appearance.size) for step in steps])
    appearance = Graph(folder / manifest.appearance.graph)({"pixels": frames})["features"]
    appearance /= np.linalg.norm(appearance, axis=1, keepdims=True)
    clips = np.stack([step.clip for step in steps[-3:]])
    motion = Graph(folder / manifest.motion.graph)({"pixels": clips})["features"]
    state = np.random.default_rng(0).uniform(-1, 1, (2, *network.ahead.core.state_shape))
    inputs = {
        "appearance": np.stack([appearance[1:], appearance[:-1]]),
        "motion": np.stack([motion[1:], motion[:-1]]),
        "state": state.astype(np.float32),
    }
    trace_checked(network.ahead, inputs, OUTPUTS, folder / model.forward_graph)
    trace_checked(network.back, inputs, OUTPUTS, folder / model.backward_graph)
    return model
