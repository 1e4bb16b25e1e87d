"""Replaces a bundle atomically: graphs go in a fresh folder, and then the manifest is swapped."""

import secrets
import shutil
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock
from google.protobuf import json_format

from earsight_export.manifest_files import keep_only
from earsight_protos.bundle_pb2 import Manifest
from earsight_server.errors import BadSetup
from earsight_server.runtime.bundle import FORMAT, MANIFEST, Bundle, checksum, read_manifest
from earsight_server.runtime.migration import migrate

LOCK = ".earsight-lock"
GRAPHS = "earsight-graphs-"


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
        _remove_unused(folder)  # First, since what a killed export left may have filled the disk.
        if manifest_path.exists() and not replace:
            return
        graphs = folder / f"{GRAPHS}{secrets.token_hex(4)}"
        graphs.mkdir()
        try:
            manifest = build(graphs, _old(folder))
            manifest.format, manifest.folder = FORMAT, graphs.name
            keep_only(graphs, manifest)
            manifest.files.clear()
            manifest.files.update({path.name: path.stat().st_size for path in graphs.iterdir()})
            manifest.checksums.clear()
            manifest.checksums.update({path.name: checksum(path) for path in graphs.iterdir()})
            text = json_format.MessageToJson(manifest, preserving_proto_field_name=True)
            (graphs / MANIFEST).write_text(text, encoding="utf-8")
        except BaseException:
            shutil.rmtree(graphs)
            raise
        (graphs / MANIFEST).replace(manifest_path)
        _remove_unused(folder)


def _remove_unused(folder: Path) -> None:
    """Under the lock, no other export is at work in any folder of graphs."""
    try:
        used = read_manifest(folder).folder if (folder / MANIFEST).exists() else ""
    except BadSetup:
        return  # Any of them may be the bundle's.
    for graphs in set(folder.glob(f"{GRAPHS}*")) - {folder / used}:
        shutil.rmtree(graphs)


def amend(folder: Path, change: Callable[[Path, Manifest], None]) -> None:
    """Publishes a copy of the bundle, with the changes that are made to its files and manifest."""

    def build(graphs: Path, _: Bundle | None) -> Manifest:
        bundle = Bundle.open(folder)
        bundle.require_undamaged()
        for name in bundle.manifest.files:
            shutil.copyfile(bundle.folder / name, graphs / name)
        change(graphs, bundle.manifest)
        return bundle.manifest

    publish(folder, build)


def _old(folder: Path) -> Bundle | None:
    try:
        manifest = migrate(read_manifest(folder))
    except BadSetup:
        return None
    return Bundle(folder / manifest.folder, manifest) if manifest.format >= FORMAT else None
