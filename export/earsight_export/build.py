"""Builds every part of a bundle."""

import logging
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, Progress, TimeElapsedColumn

from earsight_models.adapter.network import Adapter
from earsight_models.features.kinds import GLANCE
from earsight_models.motion.network import C3d
from earsight_models.proposer.network import Proposer
from earsight_models.scene.network import Asc
from earsight_models.sound.network import Sed
from earsight_protos.bundle_pb2 import FeatureModel, Manifest
from earsight_server.pipeline.bundle import Bundle, require_matching_features
from earsight_server.pipeline.graph import has_cuda_provider

from . import appearance, sound, trained
from .publish import publish
from .roster import Changes, carry_over
from .vlm.export import export_vlm
from .yamnet.export import export_yamnet

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Recipe:
    target: str = field(default_factory=lambda: "cuda" if has_cuda_provider() else "cpu")
    c3d: Path = field(default_factory=C3d.shipped)
    proposer: Path = field(default_factory=Proposer.shipped)
    sed: Path = field(default_factory=Sed.shipped)
    asc: Path = field(default_factory=Asc.shipped)
    adapter: Path | None = field(default_factory=Adapter.shipped)
    captioners: Changes = field(default_factory=Changes)
    yamnet: bytes | None = None
    keep_yamnet: bool = True  # If the old bundle has it.
    features_only: bool = False


def add_yamnet(content: bytes, folder: Path, manifest: Manifest) -> None:
    """Its place labels then tell the scene, unless the user has a model for that."""
    manifest.sound.CopyFrom(export_yamnet(folder, content))
    if not manifest.scene.custom:
        manifest.ClearField("scene")


def _is_kept(old: Bundle, name: str, what: str, remedy: str) -> bool:
    if not old.has_whole(name):
        log.warning("The old bundle's %s is damaged, and is left out: run `%s`.", what, remedy)
    return old.has_whole(name)


def build_sounds(recipe: Recipe, folder: Path, old: Bundle | None) -> Manifest:
    """YAMNet and taught sounds carry over from the old bundle."""
    manifest, content = Manifest(), recipe.yamnet
    if old:
        source = old.manifest.sound.source
        wanted = source and recipe.keep_yamnet and not content
        if wanted and _is_kept(old, source, "YAMNet", "earsight export yamnet"):
            content = (old.folder / source).read_bytes()
        for model in old.manifest.taught:
            names = ", ".join(label.name for label in model.labels)
            if _is_kept(old, model.graph, f"model of {names}", "earsight teach"):
                shutil.copyfile(old.folder / model.graph, folder / model.graph)
                manifest.taught.append(model)
    manifest.scene.CopyFrom(sound.export_asc(folder, recipe.asc))
    if content:
        add_yamnet(content, folder, manifest)
    else:
        manifest.sound.CopyFrom(sound.export_sed(folder, recipe.sed))
    return manifest


def build(recipe: Recipe, folder: Path, old: Bundle | None) -> Manifest:
    if not recipe.features_only:
        # Before any slow work.
        require_matching_features(
            Manifest(
                appearance=FeatureModel(name=GLANCE.name),
                motion=FeatureModel(name=trained.motion_name(recipe.c3d)),
                proposer=Proposer.load(recipe.proposer).settings.described(),
            )
        )
    quantise = recipe.target == "cpu"
    manifest = Manifest(target=recipe.target)
    columns = ("Exporting {task.description}", BarColumn(), TimeElapsedColumn())
    with Progress(*columns, console=Console(stderr=True)) as progress:
        task = progress.add_task("", total=3 if recipe.features_only else 6)

        @contextmanager
        def part(name: str) -> Iterator[None]:
            progress.update(task, description=name)
            yield
            progress.advance(task)

        with part("C3D"):
            manifest.motion.CopyFrom(trained.export_motion(folder, recipe.c3d))
        with part("Inception-V4"):
            wanted = replace(GLANCE, precision="int8" if quantise else "fp16")
            manifest.appearance.CopyFrom(appearance.export_appearance(folder, wanted))
        with part("the sound models"):
            manifest.MergeFrom(build_sounds(recipe, folder, old))
        if old:
            carry_over(old, folder, manifest)
        if not recipe.features_only:
            with part("the proposer"):
                proposer = trained.export_proposer(folder, recipe.proposer, manifest)
                manifest.proposer.CopyFrom(proposer)
            with part("the small captioners"):
                recipe.captioners.apply(folder, manifest)
            with part("the VLM"):
                manifest.captioners.extend(export_vlm(folder, quantise, recipe.adapter))
        progress.update(task, description="done")
    return manifest


def build_if_missing(folder: Path) -> None:
    publish(folder, partial(build, Recipe()), replace=False)
