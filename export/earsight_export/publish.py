"""Replaces a bundle atomically: graphs go in a fresh folder, and then the manifest is swapped."""

import secrets
import shutil
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock
from google.protobuf import json_format

from earsight_protos.bundle_pb2 import Manifest
from earsight_server.pipeline.bundle import FORMAT, MANIFEST
from earsight_server.pipeline.errors import BadSetup

LOCK = ".earsight-lock"
GRAPHS = "earsight-graphs-"


def publish(folder: Path, build: Callable[[Path], Manifest], replace: bool = True) -> None:
    """`build` fills the folder that it is given. If it fails, the old bundle is left as it was."""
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
            manifest = build(graphs)
            manifest.format, manifest.folder = FORMAT, graphs.name
            manifest.files.update({path.name: path.stat().st_size for path in graphs.iterdir()})
            text = json_format.MessageToJson(manifest, preserving_proto_field_name=True)
            (graphs / MANIFEST).write_text(text, encoding="utf-8")
        except BaseException:
            shutil.rmtree(graphs)
            raise
        (graphs / MANIFEST).replace(manifest_path)
        for old in set(folder.glob(f"{GRAPHS}*")) - {graphs}:
            shutil.rmtree(old)
