"""Exports a small captioner: its clip graph, its word graph, and all that it is fed by."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from earsight_export.onnx.int8 import quantise_linears
from earsight_export.onnx.parity import require_close
from earsight_export.onnx.tracing import stray, trace_checked
from earsight_models.captioners.birrnn import Birrnn
from earsight_models.captioners.network import Captioner
from earsight_models.captioners.registry import load_any
from earsight_models.checkpoint import fingerprint
from earsight_protos.bundle_pb2 import ClipCaptioner
from earsight_server.errors import BadSetup
from earsight_server.runtime.graph import Graph, Tensors

from .features import export_features, export_glance
from .video import export_encoders

BATCH, BEAMS = 2, 3  # For tracing.
INT8_TOLERANCE = 0.05


class _ClipGraph(nn.Module):
    def __init__(self, network: Captioner[Any]) -> None:
        super().__init__()
        self.network = network

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        state, memory = self.network.begin(dict(zip(self.network.shapes(), inputs, strict=True)))
        return state, *memory.values()


class _WordGraph(nn.Module):
    def __init__(self, network: Captioner[Any], memory: list[str]) -> None:
        super().__init__()
        self.network, self.memory = network, memory

    def forward(self, words: Tensor, state: Tensor, *memory: Tensor) -> tuple[Tensor, Tensor]:
        return self.network.next_words(words, state, dict(zip(self.memory, memory, strict=True)))


def export_captioner(
    folder: Path, checkpoint: Path, name: str, quantise: bool = False
) -> ClipCaptioner:
    network = load_any(checkpoint)
    settings, source = network.settings, f"{network.kind}-{fingerprint(checkpoint)}"
    if isinstance(network, Birrnn) and not settings.bidirectional:
        raise BadSetup(f"{checkpoint} has no backward encoder, which serving needs")
    model = ClipCaptioner(
        name=name,
        source=source,
        features=export_features(folder, settings.features, network.attached),
        frames=settings.frames,
        clip_graph=f"{source}-clip.onnx",
        word_graph=f"{source}-word.onnx",
        vocabulary=f"{source}-words.txt",
        search=settings.described_search(),
    )
    (folder / model.vocabulary).write_text("\n".join(settings.vocabulary.words), "utf-8")
    step, inputs = _trace(network, folder / model.clip_graph, folder / model.word_graph)
    if quantise:
        exact, model.word_graph = folder / model.word_graph, f"{source}-word-int8.onnx"
        quantise_linears(exact, folder / model.word_graph)
        require_close(name, stray(step, inputs, folder / model.word_graph), INT8_TOLERANCE)
    if isinstance(network, Birrnn):
        fed = model.proposer_features
        fed.motion.CopyFrom(model.features.motion)
        if settings.features.glance:
            fed.appearance.CopyFrom(export_glance(folder, settings.features))
        if settings.attended != "motion":
            model.features.ClearField("motion")
        model.proposer.CopyFrom(export_encoders(folder, network.proposer, source, fed))
    return model


def _trace(network: Captioner[Any], clip_path: Path, word_path: Path) -> tuple[nn.Module, Tensors]:
    """Returns the word graph's original, and inputs for it."""
    rng = np.random.default_rng(0)
    clip = {n: rng.random((BATCH, *shape), np.float32) for n, shape in network.shapes().items()}
    clip["mask"] = np.ones_like(clip["mask"])
    clip["mask"][0, 1:] = 0
    _, memory = network.begin({name: torch.tensor(value) for name, value in clip.items()})
    trace_checked(_ClipGraph(network), clip, ["first_state", *memory], clip_path)

    given = Graph(clip_path)(clip)
    state = rng.uniform(-1, 1, (BATCH, BEAMS, given.pop("first_state").shape[1]))
    words = rng.integers(len(network.settings.vocabulary.words), size=(BATCH, BEAMS))
    inputs: dict[str, Any] = {"words": words, "state": state.astype(np.float32), **given}
    step = _WordGraph(network, list(memory))
    trace_checked(step, inputs, ["scores", "next_state"], word_path, with_beams=("words", "state"))
    return step, inputs
