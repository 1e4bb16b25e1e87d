"""Exports the graphs that compute exactly the features that a model was trained on."""

import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from earsight_export.manifest_files import keep_only, named_files
from earsight_export.onnx.scratch import scratch_in
from earsight_models.checkpoint import fingerprint, write_whole
from earsight_models.data.features.extract import Decoded
from earsight_models.data.features.kinds import SIGLIP, FeatureKinds
from earsight_models.data.features.towers import Towers
from earsight_protos.bundle_pb2 import FeatureModel, Features, Manifest
from earsight_server.errors import BadSetup
from earsight_server.runtime.bundle import Bundle
from earsight_server.runtime.device import Device

from .appearance import export_appearance
from .image_text import export_image_text
from .sound import export_audio
from .video import export_motion


def export_features(folder: Path, kinds: FeatureKinds, networks: Mapping[str, bytes]) -> Features:
    """A graph's name says what it computes, so one that is in the folder already is shared."""
    features = Features(step=kinds.step)
    if kinds.motion and not kinds.motion.c3d:
        raise BadSetup(
            "the model learnt from published features, and lacks the network that computes them: "
            "give `earsight features` the --c3d and the --pca that they came from"
        )
    with scratch_in(folder) as scratch:

        def written(name: str) -> Path:
            if name not in networks:
                raise BadSetup("the checkpoint lacks a network that computes its features")
            (scratch / name).write_bytes(networks[name])
            return scratch / name

        if kinds.appearance:
            features.appearance.CopyFrom(export_appearance(folder, kinds.appearance))
        if kinds.motion:
            features.motion.CopyFrom(export_motion(folder, written(kinds.motion.c3d)))
            features.motion.frames_per_step = kinds.motion.frames_per_step
        if kinds.audio:
            sed, asc = written(kinds.audio.sed), written(kinds.audio.asc)
            features.audio.CopyFrom(export_audio(folder, sed, asc))
    return features


def export_glance(folder: Path, kinds: FeatureKinds) -> FeatureModel:
    return export_appearance(folder, kinds.glance) if kinds.glance else FeatureModel()


def extractor(
    out: Path, kinds: FeatureKinds, networks: Mapping[str, bytes], models: Path, device: Device
) -> Decoded:
    """Its graphs are kept under `out`. Those that the bundle in `models` has are taken from it."""

    def exported(folder: Path) -> tuple[Features, FeatureModel]:
        return export_features(folder, kinds, networks), export_glance(folder, kinds)

    for left in out.glob("graphs-*.partial"):  # By a run that was killed, of whatever kinds.
        shutil.rmtree(left)
    graphs = out / f"graphs-{fingerprint(repr(kinds).encode())}"
    if not graphs.exists():
        partial = graphs.with_suffix(".partial")
        partial.mkdir(parents=True)
        with suppress(BadSetup):
            bundle = Bundle.open(models)
            for each in bundle.manifest.clip_captioners:
                for name in named_files(each.features) | named_files(each.proposer_features):
                    shutil.copyfile(bundle.folder / name, partial / name)
        keep_only(partial, *exported(partial))
        partial.rename(graphs)
    towers = Towers(_with_image_text(out, models), device) if kinds.appearance == SIGLIP else None
    return Decoded(graphs, *exported(graphs), device, towers)


def _with_image_text(out: Path, models: Path) -> Bundle:
    with suppress(BadSetup):
        if (bundle := Bundle.open(models)).manifest.HasField("image_text"):
            return bundle
    if not (described := out / "image-text/manifest.pb").exists():
        described.parent.mkdir(exist_ok=True)
        manifest = export_image_text(described.parent, quantise=True)
        manifest.target = "cpu"
        write_whole(described, manifest.SerializeToString())
    return Bundle(described.parent, Manifest.FromString(described.read_bytes()))
