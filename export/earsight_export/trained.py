"""Exports the networks that Earsight trains: C3D, the proposer and the SED network."""

from pathlib import Path

import numpy as np
import torch

from earsight_models.checkpoint import fingerprint
from earsight_models.datasets import pictures
from earsight_models.motion.network import C3d
from earsight_models.proposer.network import OUTPUTS, Proposer
from earsight_models.sound.network import Sed, StreamingSed
from earsight_models.sound.recordings import DANGER, SECONDS_TO_TELL, THRESHOLDS
from earsight_protos.bundle_pb2 import FeatureModel, Manifest, ProposerModel, SoundLabel, SoundModel
from earsight_server.pipeline.audio import SAMPLE_RATE, Windows, read_audio
from earsight_server.pipeline.graph import Graph, Tensors
from earsight_server.pipeline.proposals import HISTORY
from earsight_server.pipeline.sounds import HOP_SECONDS
from earsight_server.pipeline.steps import Step, StepSampler

from .parity import require_close
from .tracing import stray, trace

SAMPLE = Path(__file__).with_name("sample.mp4")  # Made by scripts/make_sample.py.


def _export(module: torch.nn.Module, inputs: Tensors, outputs: tuple[str, ...], path: Path) -> None:
    trace(module, inputs, outputs, path)
    require_close(path.stem, stray(module, inputs, path))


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
    _export(network, {"pixels": clips}, ("features",), folder / model.graph)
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
    _export(network.ahead, inputs, OUTPUTS, folder / model.forward_graph)
    _export(network.back, inputs, OUTPUTS, folder / model.backward_graph)
    return model


def export_sound(folder: Path, checkpoint: Path) -> SoundModel:
    network = Sed.load(checkpoint)
    labels = [
        SoundLabel(
            name=name,
            threshold=THRESHOLDS[name],
            danger=name in DANGER,
            min_seconds=SECONDS_TO_TELL[name],
        )
        for name in network.settings.labels
    ]
    window = network.settings.samples
    model = SoundModel(
        name=f"sed-{fingerprint(checkpoint)}", graph="sound.onnx", window=window, labels=labels
    )
    patches = np.stack([patch for _, patch in Windows(window, SAMPLE_RATE).add(read_audio(SAMPLE))])
    settings, hop = network.settings, round(HOP_SECONDS * SAMPLE_RATE)
    if hop % settings.hop:  # One patch's frames are not the next one's.
        _export(network, {"samples": patches}, ("scores",), folder / model.graph)
        return model
    model.window = hop + settings.window - settings.hop
    model.memory = window - model.window
    state = network.mel(torch.tensor(patches)).numpy()
    inputs = {"samples": patches[:, -model.window :], "state": state}
    streaming = StreamingSed(network, DANGER)
    _export(streaming, inputs, ("scores", "next_state"), folder / model.graph)
    return model
