"""Builds every part of a bundle."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, Progress, TimeElapsedColumn

from earsight_models.proposer.network import Proposer
from earsight_protos.bundle_pb2 import FeatureModel, Manifest
from earsight_server.pipeline.bundle import require_matching_features

from . import appearance, trained
from .vlm.export import export_vlm


@dataclass(frozen=True)
class Recipe:
    target: str
    c3d: Path
    proposer: Path
    sed: Path
    adapter: Path | None
    features_only: bool = False


def build(recipe: Recipe, folder: Path) -> Manifest:
    if not recipe.features_only:
        # Before any slow work.
        require_matching_features(
            Manifest(
                appearance=FeatureModel(name=appearance.NAME),
                motion=FeatureModel(name=trained.motion_name(recipe.c3d)),
                proposer=Proposer.load(recipe.proposer).settings.described(),
            )
        )
    quantise = recipe.target == "cpu"
    manifest = Manifest(target=recipe.target)
    columns = ("Exporting {task.description}", BarColumn(), TimeElapsedColumn())
    with Progress(*columns, console=Console(stderr=True)) as progress:
        task = progress.add_task("", total=2 if recipe.features_only else 5)

        @contextmanager
        def part(name: str) -> Iterator[None]:
            progress.update(task, description=name)
            yield
            progress.advance(task)

        with part("C3D"):
            manifest.motion.CopyFrom(trained.export_motion(folder, recipe.c3d))
        with part("Inception-V4"):
            manifest.appearance.CopyFrom(appearance.export_appearance(folder, quantise))
        if not recipe.features_only:
            with part("the sound model"):
                manifest.sound.CopyFrom(trained.export_sound(folder, recipe.sed))
            with part("the proposer"):
                proposer = trained.export_proposer(folder, recipe.proposer, manifest)
                manifest.proposer.CopyFrom(proposer)
            with part("the captioner"):
                manifest.captioners.extend(export_vlm(folder, quantise, recipe.adapter))
        progress.update(task, description="done")
    return manifest
