"""Brings an older bundle up to date, and loses nothing that its owner put in it."""

from pathlib import Path

from earsight_export.exporters.pretrained import hub_file
from earsight_models.sound.network import Sed
from earsight_models.vlm.stock import SOURCE
from earsight_protos.bundle_pb2 import Manifest
from earsight_server.runtime.bundle import FORMAT, Bundle, read_manifest

from . import downloads
from .build import Recipe, export
from .pretrained import add_missing, missing
from .publish import amend
from .sound_choice import is_shipped, renew_sound

# The first release's own weights, in the roles that an export does not carry over.
RELEASED = {
    "c3d-1c6d0a82f4b5",
    "birrnn-baa058cc8f0e",
    "asc-8db555143cc1",
    f"{SOURCE} with adapter-06188bc3b9c0",
}


def upgrade(folder: Path) -> None:
    """A released bundle is exported anew, and so also gets newer shipped weights. One that holds
    its owner's weights gains the models that it lacks and the newer sound network, and any other
    only those models."""
    manifest = Bundle.open(folder).manifest
    for each in missing(manifest):
        hub_file(each.source, "config.json")  # Offline, this fails before any slow work.
        downloads.remove_partial_downloads(each.source)
    is_released = read_manifest(folder).format < FORMAT
    if is_released and has_only_released_weights(manifest):
        # YAMNet's labels have other names, which would break cameras' settings and automations.
        sed = Sed.shipped() if is_shipped(manifest.sound) else None
        export(Recipe(manifest.target, sed=sed), folder)
    elif is_released:
        amend(folder, _add_missing_and_renew_sound)
    elif missing(manifest):
        amend(folder, add_missing)


def _add_missing_and_renew_sound(folder: Path, manifest: Manifest) -> None:
    add_missing(folder, manifest)
    renew_sound(folder, manifest)


def has_only_released_weights(manifest: Manifest) -> bool:
    names = {manifest.motion.name, manifest.proposer.name, manifest.scene.name}
    names |= {each.source for each in manifest.captioners[:1]}
    return names - {""} <= RELEASED
