"""Which small captioners a bundle holds: the shipped ones, and a user's, which outlast exports."""

import logging
import re
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from earsight_export.exporters.small_captioner import export_captioner
from earsight_export.manifest_files import named_files
from earsight_models.captioners.registry import CAPTIONERS
from earsight_protos.bundle_pb2 import ClipCaptioner, Manifest
from earsight_server.errors import BadSetup
from earsight_server.runtime.bundle import Bundle

log = logging.getLogger(__name__)
NAME = re.compile(r"(?!vlm$|vlm-stock$)\w[\w.-]{0,39}")


@dataclass(frozen=True)
class Changes:
    added: Mapping[str, Path] = field(default_factory=dict)  # Checkpoints, by the name to serve.
    forgotten: Sequence[str] = ()

    def __post_init__(self) -> None:
        for name in self.added:
            require_name(name)

    def apply(self, folder: Path, manifest: Manifest) -> None:
        """Each shipped captioner is there afterwards, unless the user's own has its name. Only the
        shipped ones are known to write as well in int8."""
        own = [each.name for each in manifest.clip_captioners if each.custom]
        if unknown := [name for name in self.forgotten if name not in own]:
            known = ", ".join(own) or "none"
            raise BadSetup(f"{unknown[0]!r} is not one of your own captioners; there are: {known}")
        _remove(manifest, self.forgotten)
        for name, checkpoint in self.added.items():
            add_own(manifest, export_captioner(folder, checkpoint, name))
        for kind, network in CAPTIONERS.items():
            if kind not in (each.name for each in manifest.clip_captioners):
                shipped = export_captioner(folder, network.shipped(), kind, quantise=True)
                manifest.clip_captioners.append(shipped)


def require_name(name: str) -> None:
    if not NAME.fullmatch(name):
        raise BadSetup(
            f"{name!r} cannot name a captioner: use up to 40 letters, digits, dots and dashes, "
            "and not the VLM's names"
        )


def add_own(manifest: Manifest, model: ClipCaptioner) -> None:
    model.custom = True
    _remove(manifest, [model.name])
    manifest.clip_captioners.append(model)


def carry_over(old: Bundle, folder: Path, manifest: Manifest) -> None:
    for model in (each for each in old.manifest.clip_captioners if each.custom):
        files = named_files(model)
        if all(map(old.has_whole, files)):
            for name in (name for name in files if not (folder / name).exists()):
                shutil.copyfile(old.folder / name, folder / name)
            manifest.clip_captioners.append(model)
        else:
            log.warning("The old bundle's captioner %s is damaged, and is left out.", model.name)


def _remove(manifest: Manifest, names: Sequence[str]) -> None:
    kept = [each for each in manifest.clip_captioners if each.name not in names]
    manifest.ClearField("clip_captioners")
    manifest.clip_captioners.extend(kept)
