"""Replaces a bundle atomically: graphs go in a fresh folder, and then the manifest is swapped."""

import secrets
import shutil
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock
from google.protobuf import json_format

from earsight_protos.bundle_pb2 import Manifest
from earsight_server.pipeline.bundle import FORMAT, MANIFEST, Bundle, read_manifest
from earsight_server.pipeline.errors import BadSetup

LOCK = ".earsight-lock"
GRAPHS = "earsight-graphs-"
SOUND_FILES = ("sound.onnx", "scene.onnx", "taught-*.onnx")


def publish(
    folder: Path, build: Callable[[Path, Bundle | None], Manifest], replace: bool = True
) -> None:
    """`build` fills the folder that it is given, and may read the old bundle, which can be damaged.
    If it fails, that bundle is left as it was."""
    manifest_path = folder / MANIFEST
    if (
        manifest_path.exists()
        and not (folder / LOCK).exists()
        and not any(folder.glob(f"{GRAPHS}*"))
    ):
        raise BadSetup(f"{manifest_path} is not Earsight's: choose another folder")
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / LOCK):
        if manifest_path.exists() and not replace:
            return
        graphs = folder / f"{GRAPHS}{secrets.token_hex(4)}"
        graphs.mkdir()
        try:
            manifest = build(graphs, _old(folder))
            manifest.format, manifest.folder = FORMAT, graphs.name
            _drop_unused(graphs, manifest)
            manifest.files.clear()
            manifest.files.update({path.name: path.stat().st_size for path in graphs.iterdir()})
            text = json_format.MessageToJson(manifest, preserving_proto_field_name=True)
            (graphs / MANIFEST).write_text(text, encoding="utf-8")
        except BaseException:
            shutil.rmtree(graphs)
            raise
        (graphs / MANIFEST).replace(manifest_path)
        for old in set(folder.glob(f"{GRAPHS}*")) - {graphs}:
            shutil.rmtree(old)


def amend(folder: Path, change: Callable[[Path, Manifest], None]) -> None:
    """Publishes a copy of the bundle, with the changes that are made to its files and manifest."""

    def build(graphs: Path, _: Bundle | None) -> Manifest:
        bundle = Bundle.open(folder)
        for name in bundle.manifest.files:
            shutil.copyfile(bundle.folder / name, graphs / name)
        change(graphs, bundle.manifest)
        return bundle.manifest

    publish(folder, build)


def _old(folder: Path) -> Bundle | None:
    try:
        manifest = read_manifest(folder)
    except BadSetup:
        return None
    return Bundle(folder / manifest.folder, manifest)


def _drop_unused(graphs: Path, manifest: Manifest) -> None:
    """Sound models come and go."""
    models = [manifest.sound, manifest.scene, *manifest.taught]
    used = {name for model in models for name in (model.graph, model.source)}
    for path in (path for pattern in SOUND_FILES for path in graphs.glob(pattern)):
        if path.name not in used:
            path.unlink()
