"""Finds and opens a model bundle."""

import os
import shlex
import zlib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import platformdirs
from google.protobuf import json_format

from earsight_protos.bundle_pb2 import Manifest
from earsight_server.errors import BadSetup, MissingModel

from .device import usable_cores
from .migration import OLDEST_FORMAT, migrate

FORMAT = 6
MANIFEST = "manifest.json"


def cache_folder() -> Path:
    return platformdirs.user_cache_path("earsight")


def default_folder() -> Path:
    return Path(os.environ.get("EARSIGHT_MODELS") or cache_folder() / "bundle")


@dataclass(frozen=True)
class Bundle:
    folder: Path  # Of its graphs.
    manifest: Manifest

    @classmethod
    def open(cls, folder: Path) -> Self:
        manifest = migrate(read_manifest(folder))
        if manifest.format != FORMAT:
            upgrade = "upgrade it, or " if manifest.format > FORMAT else ""
            raise BadSetup(
                f"{folder} has bundle format {manifest.format}, and this Earsight reads "
                f"{OLDEST_FORMAT} to {FORMAT}: "
                f"{upgrade}run `earsight export --models {shlex.quote(str(folder))}`"
            )
        bundle = cls(folder / manifest.folder, manifest)
        for name in manifest.files:
            if not bundle.has_whole(name):
                path = bundle.folder / name
                raise BadSetup(f"{path} is missing or damaged: run `earsight export`")
        require_matching_features(manifest)
        return bundle

    def require_undamaged(self) -> None:
        def require(name: str, wanted: int) -> None:
            if not self.has_whole(name) or checksum(self.folder / name) != wanted:
                raise BadSetup(f"{self.folder / name} is damaged: run `earsight export`")

        with ThreadPoolExecutor(usable_cores()) as pool:
            list(pool.map(lambda each: require(*each), self.manifest.checksums.items()))

    def require(self, role: str) -> None:
        if not has_role(self.manifest, role):
            name = role.replace("_", " ")
            raise MissingModel(f"the server has no {name} model: run `earsight export --upgrade`")

    def path(self, name: str) -> Path:
        """Of a file that is read long after the bundle was opened. A later export may have removed
        it by then, and mostly holds the same file."""
        if (path := self.folder / name).exists():
            return path
        newer = Bundle.open(self.folder.parent)
        if newer.manifest.checksums.get(name) != self.manifest.checksums.get(name):
            raise MissingModel("the server's models have been replaced: connect again")
        return newer.folder / name

    def size(self, name: str) -> int:
        return (self.folder / name).stat().st_size

    def has_whole(self, name: str) -> bool:
        path = self.folder / name
        return path.is_file() and path.stat().st_size == self.manifest.files.get(name)


def has_role(manifest: Manifest, role: str) -> bool:
    """A role is a field of the manifest."""
    return role in (field.name for field, _ in manifest.ListFields())


def checksum(path: Path) -> int:
    total = 0
    with path.open("rb") as file:
        while piece := file.read(2**20):
            total = zlib.crc32(piece, total)
    return total


def read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST
    try:
        return json_format.Parse(path.read_bytes(), Manifest(), ignore_unknown_fields=True)
    except (OSError, ValueError, json_format.ParseError) as error:
        raise BadSetup(f"{path} cannot be read ({error}): run `earsight export`") from error


def require_matching_features(manifest: Manifest) -> None:
    if not manifest.HasField("proposer"):
        return
    for role in ("appearance", "motion"):
        wanted, given = getattr(manifest.proposer, role), getattr(manifest, role).name
        if wanted != given:
            raise BadSetup(
                f"the proposer was trained on {role} features from {wanted}, but the bundle has "
                f"{given or 'none'}: export with `--features-only`, train a proposer on "
                "that bundle, and export again with `--proposer`"
            )
