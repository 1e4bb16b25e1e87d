"""A bundle of small real graphs, with which a server starts at once and takes almost no CPU.

It hears with the shipped networks. It sees only the photographs that `tiny_graphs.SUBJECTS` lists,
writes down only `tiny_speech.TEXTS`, reads no print, and has no small captioners. To build it:

    python -m tests.support.tiny_bundle FOLDER
"""

import hashlib
import shutil
import sys
from importlib import metadata
from pathlib import Path

from filelock import FileLock

from earsight_export.bundle.publish import publish
from earsight_protos.bundle_pb2 import Manifest
from earsight_server.runtime.bundle import Bundle
from tests.support import tiny_graphs, tiny_speech, tiny_witnesses
from tests.support.paths import ROOT

CACHE = ROOT / ".tiny_cache"
# All that the sound models' graphs and labels are made from.
SOUND_INPUTS = (
    "models/earsight_models/weights/sed.safetensors",
    "models/earsight_models/weights/asc.safetensors",
    "models/earsight_models/**/*.py",
    "export/earsight_export/**/*.py",
    "server/earsight_server/**/audio.py",
    "protos/earsight/v1/bundle.proto",
)
EXPORTERS = ("torch", "onnx", "onnxscript", "librosa")


def build(folder: Path) -> Path:
    """Replaces any bundle that is in the folder."""

    def fill(graphs: Path, _: Bundle | None) -> Manifest:
        manifest = tiny_graphs.write_sight(graphs)
        manifest.MergeFrom(tiny_witnesses.write_witnesses(graphs))
        manifest.MergeFrom(tiny_speech.write_speech(graphs))
        with FileLock(CACHE / "lock"):
            sounds = _shipped_sounds()
            shutil.copytree(sounds.folder, graphs, dirs_exist_ok=True)
        manifest.sound.CopyFrom(sounds.manifest.sound)
        manifest.scene.CopyFrom(sounds.manifest.scene)
        return manifest

    publish(folder, fill)
    return folder


def _shipped_sounds() -> Bundle:
    """Tracing them takes far longer than all the rest, so they are kept until an input changes."""
    digest = hashlib.sha256(" ".join(map(metadata.version, EXPORTERS)).encode())
    for pattern in SOUND_INPUTS:
        paths = sorted(ROOT.glob(pattern))
        assert paths, f"nothing matches {pattern}, so a change to it would go unnoticed"
        digest.update(b"".join(path.read_bytes() for path in paths))
    folder = CACHE / f"sounds-{digest.hexdigest()[:12]}"
    for stale in set(CACHE.glob("sounds-*")) - {folder}:
        shutil.rmtree(stale)
    publish(folder, _export_sounds, replace=False)
    return Bundle.open(folder)


def _export_sounds(graphs: Path, _: Bundle | None) -> Manifest:
    # These import torch, which takes seconds.
    from earsight_export.exporters.sound import export_asc, export_sed
    from earsight_models.scene.network import Asc
    from earsight_models.sound.network import Sed

    return Manifest(
        sound=export_sed(graphs, Sed.shipped()), scene=export_asc(graphs, Asc.shipped())
    )


if __name__ == "__main__":
    build(Path(sys.argv[1]))
