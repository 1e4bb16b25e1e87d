"""Joins ONNX graphs that were made elsewhere to a bundle, once they have run a real stream."""

import shutil
from contextlib import closing
from pathlib import Path

from google.protobuf import json_format

from earsight_export.exporters.appearance import export_appearance
from earsight_export.manifest_files import file_fields
from earsight_export.onnx.parity import SAMPLE
from earsight_models.checkpoint import fingerprint
from earsight_models.commands.feature_flags import MAX_RATE
from earsight_models.data.features.kinds import SIGLIP, Appearance
from earsight_protos.bundle_pb2 import ClipCaptioner, FeatureModel, Manifest
from earsight_server.errors import BadSetup
from earsight_server.inference.features import STEP_SECONDS, visual_roles
from earsight_server.inference.registry import load_engine
from earsight_server.pipeline.stream import run_file
from earsight_server.runtime.bundle import Bundle, require_matching_features
from earsight_server.runtime.device import Device, usable_cores

from .captioners import add_own, require_name

SINGLE_ROLES = ("appearance", "motion", "proposer", "sound", "scene")


def join(description: Path, folder: Path, manifest: Manifest) -> None:
    """The description is part of a manifest, with paths that are relative to itself."""
    try:
        part = json_format.Parse(description.read_text("utf-8-sig"), Manifest())
    except (json_format.ParseError, UnicodeError) as error:
        raise BadSetup(f"{description} is not part of a manifest: {error}") from error
    given = {field.name for field, _ in part.ListFields()}
    if not given or given - {*SINGLE_ROLES, "clip_captioners"}:
        roles = ", ".join(SINGLE_ROLES)
        raise BadSetup(f"{description} must hold clip_captioners or {roles}, and nothing else")
    for message, field in file_fields(part):
        source = description.parent / getattr(message, field)
        setattr(message, field, name := f"joined-{fingerprint(source)}{source.suffix}")
        shutil.copyfile(source, folder / name)
    for role in given.intersection(SINGLE_ROLES):
        getattr(manifest, role).CopyFrom(getattr(part, role))
    for role in given.intersection(("sound", "scene")):
        getattr(manifest, role).custom = True
    for model in part.clip_captioners:
        _complete(model, folder, manifest)
        add_own(manifest, model)
    require_matching_features(manifest)
    _try(Bundle(folder, manifest), [model.name for model in part.clip_captioners] or [""])


def _complete(model: ClipCaptioner, folder: Path, manifest: Manifest) -> None:
    require_name(model.name)
    model.features.step = model.features.step or STEP_SECONDS
    for features in (model.features, model.proposer_features):
        for field, own in features.ListFields():
            if isinstance(own, FeatureModel) and not own.graph:
                own.CopyFrom(_bundled(own.name, field.name, folder, manifest))
    search, step = model.search, model.features.step
    needs = {
        "appearance or motion features": visual_roles(model.features),
        "frames, search.beams and search.max_words": model.frames * search.beams * search.max_words,
        f"a step of at least 1/{MAX_RATE} s": step >= 1 / MAX_RATE,
    }
    if lacking := [need for need, met in needs.items() if not met]:
        raise BadSetup(f"the captioner {model.name} needs {'; and '.join(lacking)}")


def _bundled(name: str, role: str, folder: Path, manifest: Manifest) -> FeatureModel:
    models = [getattr(each.features, role) for each in manifest.clip_captioners]
    known = {m.name: m for m in (*models, getattr(manifest, role, FeatureModel())) if m.graph}
    usual = {each.name: each for each in (SIGLIP, Appearance()) if role == "appearance"}
    if name not in (names := known | usual):
        raise BadSetup(f"the bundle has no {role} features {name!r}; it has: {', '.join(names)}")
    return known[name] if name in known else export_appearance(folder, usual[name])


def _try(bundle: Bundle, captioners: list[str]) -> None:
    try:
        with closing(load_engine(bundle, Device(threads=usable_cores()))) as engine:
            for name in captioners:
                run_file(engine, SAMPLE, name)
    except Exception as error:  # A graph that does not conform can fail in any way.
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise BadSetup(f"a graph does not conform, so the bundle is unchanged: {cause}") from error
