"""The models that a bundle holds as their makers published them, and can be served without."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from earsight_export.exporters import detector, image_text, sentence_encoder
from earsight_export.exporters.whisper import export as whisper
from earsight_protos.bundle_pb2 import Manifest
from earsight_server.runtime.bundle import has_role

from . import downloads


class Pretrained(NamedTuple):
    role: str  # Its field of the manifest.
    title: str
    source: str  # Its repository at Hugging Face.
    export: Callable[[Path, bool], Manifest]  # Given a folder, and whether to use int8.


def speech_model(source: str) -> Pretrained:
    return Pretrained("speech", "Whisper", source, partial(whisper.export_whisper, source=source))


# The largest comes last, so that its download has the most time.
PRETRAINED = (
    Pretrained(
        "sentence_encoder",
        "MiniLM",
        sentence_encoder.SOURCE,
        sentence_encoder.export_sentence_encoder,
    ),
    Pretrained("detector", "DETR", detector.SOURCE, detector.export_detector),
    speech_model(whisper.SOURCE),
    Pretrained("image_text", "SigLIP2", image_text.SOURCE, image_text.export_image_text),
)


def with_speech(source: str) -> list[Pretrained]:
    return [speech_model(source) if each.role == "speech" else each for each in PRETRAINED]


def replace_speech(source: str, folder: Path, manifest: Manifest) -> None:
    manifest.speech.CopyFrom(speech_model(source).export(folder, manifest.target == "cpu").speech)


def missing(manifest: Manifest) -> list[Pretrained]:
    return [each for each in PRETRAINED if not has_role(manifest, each.role)]


def add_missing(folder: Path, manifest: Manifest) -> None:
    downloads.prefetch(*(each.source for each in missing(manifest)))
    for each in missing(manifest):
        manifest.MergeFrom(each.export(folder, manifest.target == "cpu"))
