"""Builds every part of a bundle."""

import logging
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, Progress, TimeElapsedColumn

from earsight_export.exporters import appearance, sound, video
from earsight_export.exporters.vlm.worker import exporting_vlm
from earsight_export.exporters.whisper import export as whisper
from earsight_models.data.features.kinds import GLANCE
from earsight_models.motion.network import C3d
from earsight_models.proposer.network import Proposer
from earsight_models.scene.network import Asc
from earsight_models.vlm.adapter import Adapter
from earsight_models.vlm.stock import SOURCE
from earsight_protos.bundle_pb2 import FeatureModel, Manifest
from earsight_server.errors import BadSetup
from earsight_server.runtime.bundle import Bundle, require_matching_features
from earsight_server.runtime.graph import cuda_fault

from . import downloads
from .captioners import Changes, carry_over
from .pretrained import PRETRAINED, with_speech
from .publish import publish
from .sound_choice import add_chosen_sed, add_default_sound, add_yamnet

log = logging.getLogger(__name__)
BACKBONE = f"timm/{GLANCE.backbone}"  # Its repository at Hugging Face.


@dataclass(frozen=True)
class Recipe:
    target: str = field(default_factory=lambda: "cpu" if cuda_fault() else "cuda")
    c3d: Path = field(default_factory=C3d.shipped)
    proposer: Path = field(default_factory=Proposer.shipped)
    sed: Path | None = None  # With neither this nor `yamnet`, see `add_default_sound`.
    asc: Path = field(default_factory=Asc.shipped)
    adapter: Path | None = field(default_factory=Adapter.shipped)
    vlm: str = ""  # Its repository or folder. Empty means the old bundle's, or else the default.
    speech: str = ""  # Its repository, and likewise.
    captioners: Changes = field(default_factory=Changes)
    yamnet: bytes | None = None
    features_only: bool = False


def build_sounds(recipe: Recipe, folder: Path, old: Bundle | None) -> Manifest:
    """Taught sounds carry over from the old bundle."""
    manifest = Manifest(scene=sound.export_asc(folder, recipe.asc))
    if recipe.yamnet:
        add_yamnet(recipe.yamnet, folder, manifest)
    elif recipe.sed:
        add_chosen_sed(recipe.sed, folder, manifest)
    else:
        add_default_sound(old, folder, manifest)
    if old:
        _keep_taught(old, folder, manifest)
    return manifest


def _keep_taught(old: Bundle, folder: Path, manifest: Manifest) -> None:
    for model in old.manifest.taught:
        if old.has_whole(model.graph):
            shutil.copyfile(old.folder / model.graph, folder / model.graph)
            manifest.taught.append(model)
        else:
            log.warning(
                "The old bundle's model of %s is damaged, and is left out: run `earsight teach`.",
                ", ".join(label.name for label in model.labels),
            )


def choose_vlm(recipe: Recipe, old: Bundle | None) -> tuple[str, Path | None]:
    """Its source, and its adapter if that fits it."""
    earlier = (each.source for each in (old.manifest.captioners if old else ()) if each.custom)
    source = recipe.vlm or next(earlier, "") or SOURCE
    if source == SOURCE:
        return source, recipe.adapter
    if recipe.adapter not in (None, Adapter.shipped()):
        raise BadSetup(f"an adapter fits only {SOURCE}, and not {source}: add `--vlm {SOURCE}`")
    return source, None


def choose_speech(recipe: Recipe, old: Bundle | None) -> str:
    earlier = old.manifest.speech.source if old else ""
    return recipe.speech or (earlier if earlier in whisper.SIZES.values() else whisper.SOURCE)


def build(recipe: Recipe, folder: Path, old: Bundle | None) -> Manifest:
    source, adapter = choose_vlm(recipe, old)
    if not recipe.features_only:
        # Before any slow work.
        if adapter:
            Adapter.load(adapter)
        require_matching_features(
            Manifest(
                appearance=FeatureModel(name=GLANCE.name),
                motion=FeatureModel(name=video.motion_name(recipe.c3d)),
                proposer=Proposer.load(recipe.proposer).settings.described(),
            )
        )
    pretrained = with_speech(choose_speech(recipe, old))
    quantise = recipe.target == "cpu"
    manifest = Manifest(target=recipe.target)
    columns = ("Exporting {task.description}", BarColumn(), TimeElapsedColumn())
    console = Console(stderr=True, soft_wrap=True)
    with ExitStack() as workers, Progress(*columns, console=console) as progress:
        task = progress.add_task("", total=3 if recipe.features_only else 6 + len(PRETRAINED))

        @contextmanager
        def part(name: str) -> Iterator[None]:
            progress.update(task, description=name)
            yield
            progress.advance(task)

        downloads.prefetch(BACKBONE)
        if not recipe.features_only:
            vlm = workers.enter_context(exporting_vlm(folder, quantise, source, adapter))
            downloads.prefetch(*(each.source for each in pretrained))
        # These two come first, as they need nothing from the hub.
        with part("C3D"):
            manifest.motion.CopyFrom(video.export_motion(folder, recipe.c3d))
        with part("the sound models"):
            manifest.MergeFrom(build_sounds(recipe, folder, old))
        with part("Inception-V4"):
            wanted = replace(GLANCE, precision="int8" if quantise else "fp16")
            manifest.appearance.CopyFrom(appearance.export_appearance(folder, wanted))
        if old:
            carry_over(old, folder, manifest)
        if not recipe.features_only:
            with part("the proposer"):
                proposer = video.export_proposer(folder, recipe.proposer, manifest)
                manifest.proposer.CopyFrom(proposer)
            with part("the small captioners"):
                recipe.captioners.apply(folder, manifest)
            for each in pretrained:
                with part(each.title):
                    manifest.MergeFrom(each.export(folder, quantise))
            with part("the VLM"):
                manifest.MergeFrom(vlm())
        progress.update(task, description="done")
    return manifest


def export(recipe: Recipe, folder: Path, replace: bool = True) -> None:
    for repository in (
        BACKBONE,
        SOURCE,
        *whisper.SIZES.values(),
        *(each.source for each in PRETRAINED),
    ):
        downloads.remove_partial_downloads(repository)
    publish(folder, partial(build, recipe), replace)


def build_if_missing(folder: Path) -> None:
    export(Recipe(), folder, replace=False)
