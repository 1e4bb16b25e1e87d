"""Joins the shipped SED network to YAMNet's graph, so that the two judge each danger together.

They err in different ways. YAMNet has heard many real sirens, but takes dishes for breaking glass
and knows no low or faint alarm. The network has heard those, but few real streets.
"""

import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx
from onnx import TensorProto

from earsight_export.exporters.sound import export_sed
from earsight_export.onnx.builder import Builder
from earsight_models.sound.network import Sed
from earsight_protos.bundle_pb2 import SoundModel
from earsight_protos.earsight_pb2 import SoundOptions
from earsight_server.pipeline.audio.labels import SoundLabels

from .labels import HORN, SMOKE


class Fusion(NamedTuple):
    """A danger's log odds are a weighted sum of the two models' own."""

    label: str  # YAMNet's.
    sed: float
    yamnet: float
    bias: float
    alone: float  # YAMNet needs no second opinion at this score, as for a kind that only it knows.


FUSIONS = {
    "Siren": Fusion("Siren", 0.5, 1, 2.2, alone=0.6),
    "Horn": Fusion(HORN, 0.75, 0.75, 2.3, alone=0.9),
    "Alarm": Fusion(SMOKE, 1, 0.35, -0.4, alone=0.3),
    "Breaking glass": Fusion("Shatter", 0.75, 0.75, 2.6, alone=0.7),
    "Scream": Fusion("Screaming", 0.75, 0.75, 2.4, alone=0.65),
}
LEAST = 0.002  # No score counts as nearer to 0 or 1, so one model's ignorance is no veto.


def fuse(folder: Path, model: SoundModel) -> None:
    """Rewrites the model's graph. Its other scores, and its embedding, stay YAMNet's own."""
    with tempfile.TemporaryDirectory() as scratch:
        sed = export_sed(Path(scratch), Sed.shipped())
        sed_graph = onnx.load(Path(scratch, sed.graph))
    graph, window = Builder(half=False), max(model.window, sed.window)
    graph.input("samples", TensorProto.FLOAT, ["batch", window])
    theirs = _include(graph, onnx.load(folder / model.graph), "yamnet_", model.window)
    ours = _include(graph, sed_graph, "sed_", sed.window)
    graph.node(
        "Identity", [theirs["embedding"]], [graph.output("embedding", TensorProto.FLOAT)], {}
    )
    scores = _fused(graph, model, theirs["scores"], sed, ours["scores"])
    graph.save(folder / model.graph, "scores", scores, TensorProto.FLOAT)
    model.window, model.memory = window, max(model.memory, sed.memory)


def _include(graph: Builder, part: onnx.ModelProto, prefix: str, window: int) -> dict[str, str]:
    """The part hears the end of the samples, and keeps a state of its own."""
    [state] = (each.type.tensor_type for each in part.graph.input if each.name == "state")
    shape: list[int | str] = ["batch", *(each.dim_value for each in state.shape.dim[1:])]
    inputs = {
        "samples": graph.op("Slice", "samples", [-window], [2**31], [1]),
        "state": graph.input(f"{prefix}state", state.elem_type, shape),
    }
    outputs = graph.include(part, f"{prefix}/", inputs)
    next_state = graph.output(f"next_{prefix}state", state.elem_type)
    graph.node("Identity", [outputs["next_state"]], [next_state], {})
    return outputs


def _fused(graph: Builder, model: SoundModel, theirs: str, sed: SoundModel, ours: str) -> str:
    """A danger's source takes the fused score. No kind of it, such as a police car's siren, scores
    more than that, nor more than a model that knows the kind gives it."""
    labels, names = SoundLabels(model, [], SoundOptions()), [each.name for each in model.labels]
    columns = [[each.name for each in sed.labels].index(name) for name in FUSIONS]
    named = [names.index(each.label) for each in FUSIONS.values()]
    # (labels, dangers)
    is_kind = np.equal.outer([*map(labels.source, range(len(names)))], [*map(labels.source, named)])
    is_named = np.equal.outer(range(len(names)), named)
    is_source = np.equal.outer(range(len(names)), [*map(labels.source, named)])
    kinds = np.array([np.resize(each.nonzero()[0], is_kind.sum(0).max()) for each in is_kind.T])

    def log_odds(scores: str | np.ndarray) -> str:
        kept = graph.op("Clip", scores, LEAST, 1 - LEAST)
        return graph.op("Log", graph.op("Div", kept, graph.op("Sub", 1.0, kept)))

    def spread(scores: str, where: np.ndarray) -> str:
        return graph.op("MatMul", scores, where.T.astype(np.float32))

    _, *settings = zip(*FUSIONS.values(), strict=True)
    sed_weight, weight, bias, alone = (np.array(each, np.float32) for each in settings)
    own = graph.op("Gather", ours, columns, axis=1)
    best = log_odds(
        graph.op("ReduceMax", graph.op("Gather", theirs, kinds, axis=1), [2], keepdims=0)
    )
    both = graph.op(
        "Sum", graph.op("Mul", log_odds(own), sed_weight), graph.op("Mul", best, weight), bias
    )
    fused = graph.op("Sigmoid", graph.op("Max", both, graph.op("Sub", best, log_odds(alone))))
    most = graph.op("Add", spread(fused, is_kind), np.array(~is_kind.any(1), np.float32))
    least = graph.op("Max", theirs, spread(own, is_named), np.array(is_source.any(1), np.float32))
    return graph.op("Min", most, least)
