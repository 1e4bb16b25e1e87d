"""Exports what a lesson has taught as one graph, from samples to scores."""

from collections.abc import Collection
from pathlib import Path

import onnx
import torch
from torch import Tensor, nn

from earsight_export.onnx.builder import Builder
from earsight_export.onnx.tracing import trace_checked
from earsight_models.teaching.classifier import THRESHOLD, Classifier
from earsight_models.teaching.features import Statistical
from earsight_models.teaching.lesson import Lesson
from earsight_protos.bundle_pb2 import LABEL_ROLE_UNTOLD, Manifest, SoundLabel, SoundModel
from earsight_server.errors import BadInput
from earsight_server.pipeline.audio.labels import taught_labels

from .sound import sample_patches

SECONDS_TO_TELL = 0.5
PURSUIT_TOLERANCE = 0.05  # Rounding can make a pursuit take the other of two equal atoms.


class _Head(nn.Module):
    """Takes the embedding and then the samples, or whichever of them its features need."""

    def __init__(self, lesson: Lesson, classifier: Classifier) -> None:
        super().__init__()
        self.statistics = lesson.features.statistics
        self.scores = nn.Sequential(lesson.pool.scaler, classifier)

    def forward(self, first: Tensor, second: Tensor | None = None) -> Tensor:
        parts = [first] if second is None else [first, second]
        if self.statistics:
            parts[-1] = self.statistics(parts[-1])
        return self.scores(torch.cat(parts, 1))


def export_taught(folder: Path, lesson: Lesson, classifier: Classifier) -> SoundModel:
    name, dangers = f"taught-{lesson.answer_file.lesson}", lesson.answer_file.dangers
    labels = [
        SoundLabel(
            name=label, threshold=THRESHOLD, danger=label in dangers, min_seconds=SECONDS_TO_TELL
        )
        for label in classifier.labels
    ]
    model = SoundModel(name=name, graph=f"{name}.onnx", labels=labels, custom=True)
    embedding, statistics = lesson.features.embedding, lesson.features.statistics
    model.window = max(Statistical.window, embedding.model.window if embedding else 0)
    patches = sample_patches(Statistical.window)
    inputs = {"embedding": embedding.at(patches, [Statistical.window])[:, 0]} if embedding else {}
    inputs |= {"samples": patches} if statistics else {}
    path = folder / model.graph
    trace_checked(_Head(lesson, classifier), inputs, ["scores"], path, PURSUIT_TOLERANCE)
    if embedding:
        model.memory = embedding.model.memory
        _join(onnx.load(embedding.path), onnx.load(path), model.window, path)
    return model


def _join(encoder: onnx.ModelProto, head: onnx.ModelProto, window: int, path: Path) -> None:
    """One graph with the head's scores and the encoder's state. Each part hears the end of the
    window's samples."""
    outer = Builder(half=False)
    outer.input("samples", onnx.TensorProto.FLOAT, ["batch", window])
    known: dict[str, str] = {}
    for prefix, part in (("encoder/", encoder), ("head/", head)):
        inputs = {}
        for given in part.graph.input:
            name, (_, *shape) = given.name, given.type.tensor_type.shape.dim
            if name == "samples":
                inputs[name] = outer.op("Slice", name, [-shape[0].dim_value], [window], [1])
            else:
                sizes: list[int | str] = ["batch", *(each.dim_value for each in shape)]
                inputs[name] = known.get(name) or outer.input(name, _type(given), sizes)
        known |= outer.include(part, prefix, inputs)
    for state in (each for each in encoder.graph.output if each.name.startswith("next_")):
        outer.node("Identity", [known[state.name]], [outer.output(state.name, _type(state))], {})
    outer.save(path, "scores", known["scores"], onnx.TensorProto.FLOAT)


def _type(value: onnx.ValueInfoProto) -> int:
    return value.type.tensor_type.elem_type


def add_taught(manifest: Manifest, model: SoundModel) -> None:
    """It replaces what the same lesson taught before, and any other lesson's label of one name."""
    others = [each for each in manifest.taught if each.name != model.name]
    _set_taught(manifest, others, [label.name for label in model.labels])
    manifest.taught.append(model)


def forget(manifest: Manifest, names: Collection[str]) -> None:
    known = taught_labels(manifest)
    for name in names:
        if name.casefold() not in map(str.casefold, known):
            raise BadInput(f"{name!r} has not been taught; there are: {', '.join(known) or 'none'}")
    _set_taught(manifest, list(manifest.taught), names)


def _set_taught(manifest: Manifest, models: list[SoundModel], without: Collection[str]) -> None:
    for label in (label for model in models for label in model.labels):
        if label.name.casefold() in map(str.casefold, without):
            label.role = LABEL_ROLE_UNTOLD
    manifest.ClearField("taught")
    manifest.taught.extend(
        model for model in models if any(each.role != LABEL_ROLE_UNTOLD for each in model.labels)
    )
