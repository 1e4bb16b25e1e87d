"""Which sound model a bundle gets: the one that the user chose, now or before, or else YAMNet."""

import logging
import shutil
from contextlib import suppress
from pathlib import Path

from earsight_export.exporters.sound import export_sed, sed_name
from earsight_export.exporters.yamnet import download
from earsight_export.exporters.yamnet.export import NAME as YAMNET
from earsight_export.exporters.yamnet.export import export_yamnet
from earsight_export.manifest_files import named_files
from earsight_models.sound.network import Sed
from earsight_protos.bundle_pb2 import Manifest, SoundModel
from earsight_server.errors import BadSetup
from earsight_server.runtime.bundle import Bundle

log = logging.getLogger(__name__)
RELEASED_SED = "sed-8760ba3b690e"  # The first release's shipped network.


def add_yamnet(content: bytes, folder: Path, manifest: Manifest) -> None:
    """Its place labels then tell the scene, unless the user has a model for that."""
    manifest.sound.CopyFrom(export_yamnet(folder, content))
    if not manifest.scene.custom:
        manifest.ClearField("scene")


def add_chosen_sed(checkpoint: Path, folder: Path, manifest: Manifest) -> None:
    """The mark keeps later exports from putting YAMNet in its place."""
    manifest.sound.CopyFrom(export_sed(folder, checkpoint))
    manifest.sound.custom = True


def is_shipped(model: SoundModel) -> bool:
    """By this release or an earlier one."""
    return model.name in (RELEASED_SED, sed_name(Sed.shipped()))


def renew_sound(folder: Path, manifest: Manifest) -> None:
    """Brings in this release's network, alone or beside YAMNet, unless the user has their own."""
    before = manifest.sound
    if before.name == YAMNET:
        add_yamnet(download.read(folder / before.source), folder, manifest)
    elif before.name == RELEASED_SED:
        custom = before.custom
        manifest.sound.CopyFrom(export_sed(folder, Sed.shipped()))
        manifest.sound.custom = custom


def add_default_sound(old: Bundle | None, folder: Path, manifest: Manifest) -> None:
    before = old.manifest.sound if old else SoundModel()
    # The first release marked no choice, so there a user's own model is known by its name.
    if (
        old
        and before.graph
        and (before.custom or not (before.name == YAMNET or is_shipped(before)))
    ):
        if is_shipped(before):
            add_chosen_sed(Sed.shipped(), folder, manifest)
            return
        if all(map(old.has_whole, named_files(before))):
            for name in named_files(before):
                shutil.copyfile(old.folder / name, folder / name)
            manifest.sound.CopyFrom(before)
            return
        log.warning("The old bundle's own sound model is damaged, and is left out: give it again.")
    try:
        add_yamnet(_kept_yamnet(old) or download.fetch(), folder, manifest)
    except download.NotFetched as error:
        log.warning(
            "YAMNet could not be downloaded (%s), so most everyday sounds have no label, and "
            "more dangers will be missed: add it with `earsight export yamnet`.",
            error.reason,
        )
        manifest.sound.CopyFrom(export_sed(folder, Sed.shipped()))


def _kept_yamnet(old: Bundle | None) -> bytes | None:
    if old and old.manifest.sound.source:
        with suppress(OSError, BadSetup):
            return download.read(old.folder / old.manifest.sound.source)
    return None
