"""Exports what a lesson has taught as one graph, from samples to scores."""

from collections.abc import Collection
from pathlib import Path

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from earsight_export.onnx.builder import Builder
from earsight_export.onnx.tracing import trace_checked
from earsight_models.teaching.clips import PLAYED_FROM, VIEW_ENDS
from earsight_models.teaching.features import Statistical
from earsight_models.teaching.lesson import Lesson
from earsight_models.teaching.recogniser import THRESHOLD, Recogniser
from earsight_models.teaching.tunes import Tune
from earsight_protos.bundle_pb2 import LABEL_ROLE_UNTOLD, Manifest, SoundLabel, SoundModel
from earsight_server.errors import BadInput
from earsight_server.media.audio import SAMPLE_RATE, read_audio
from earsight_server.pipeline.audio.labels import taught_labels

from .sound import sample_patches

SECONDS_TO_TELL = 0.5
PATCH = 2 * SAMPLE_RATE
PURSUIT_TOLERANCE = 0.05  # Rounding can make a pursuit take the other of two equal atoms.


class _Head(nn.Module):
    """Takes the embedding and then the samples, or whichever of them its features need."""

    def __init__(self, lesson: Lesson, recogniser: Recogniser) -> None:
        super().__init__()
        self._embeds = bool(lesson.features.embedding)
        self.statistics, self.recogniser = lesson.features.statistics, recogniser
        self.tune = Tune() if recogniser.check else None

    def forward(self, *inputs: Tensor) -> Tensor:
        parts, samples = list(inputs[: self._embeds]), inputs[-1]
        if self.statistics:
            parts.append(self.statistics(samples[:, -Statistical.window :]))
        return self.recogniser(torch.cat(parts, 1), self.tune(samples) if self.tune else None)


def export_taught(folder: Path, lesson: Lesson, recogniser: Recogniser) -> SoundModel:
    stored = lesson.answer_file.stored
    name, dangers = f"taught-{stored.lesson}", stored.dangers
    labels = [
        SoundLabel(
            name=label, threshold=THRESHOLD, danger=label in dangers, min_seconds=SECONDS_TO_TELL
        )
        for label in recogniser.labels
    ]
    model = SoundModel(name=name, graph=f"{name}.onnx", labels=labels, custom=True)
    embedding, head = lesson.features.embedding, _Head(lesson, recogniser)
    window = Tune.window if head.tune else Statistical.window
    model.window = max(window, embedding.model.window if embedding else 0)
    patches = _patches(lesson)
    inputs = {"embedding": embedding.at(patches, [PATCH])[:, 0]} if embedding else {}
    inputs |= {"samples": patches[:, -window:]} if head.statistics or head.tune else {}
    path = folder / model.graph
    trace_checked(head, inputs, ["scores"], path, PURSUIT_TOLERANCE)
    if embedding:
        model.memory = embedding.model.memory
        _join(onnx.load(embedding.path), onnx.load(path), model.window, path)
    return model


def _patches(lesson: Lesson) -> np.ndarray:
    """To check the graph on. They hold each taught sound, since all else scores nearly 0."""
    examples = [lesson.clips[n] for n in {name: n for n, name in lesson.answers.items()}.values()]
    lesson.write_excerpts(examples)
    starts = [read_audio(lesson.excerpt(clip))[: VIEW_ENDS[-1] - PLAYED_FROM] for clip in examples]
    own = [np.pad(each, (PATCH - len(each), 0)) for each in starts]
    return np.stack([*own, *sample_patches(PATCH)])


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
