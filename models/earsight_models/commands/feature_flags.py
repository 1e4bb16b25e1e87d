"""The flags with which `earsight features` and `earsight import` name features."""

import argparse
import tempfile
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

import timm

from earsight_models.checkpoint import fingerprint
from earsight_models.data.features.kinds import (
    GLANCE,
    ROLES,
    SIGLIP,
    Appearance,
    Audio,
    FeatureKinds,
    Motion,
    Precision,
)
from earsight_models.motion.network import C3d
from earsight_models.motion.pca import with_pca
from earsight_models.scene.network import Asc
from earsight_models.sound.network import Sed
from earsight_server.errors import BadSetup
from earsight_server.inference.features import CLIP_FRAMES, STEP_SECONDS

MAX_RATE, MAX_SIZE = 30, 1024


@dataclass(frozen=True)
class Preset:
    roles: tuple[str, ...] = ROLES
    rate: float = 1 / STEP_SECONDS
    backbone: str = Appearance.backbone
    size: int = Appearance.size
    precision: Precision = Appearance.precision
    frames_per_step: int = 0  # The C3D's own.
    embedded: bool = False  # SigLIP2, unless a flag asks for anything of the backbone.


PRESETS = {
    "default": Preset(embedded=True),
    "adl": Preset(("appearance",), rate=4, size=299, precision="fp32"),
    "birrnn": Preset(("motion",)),
    "scn": Preset(
        ("appearance", "motion", "audio"),
        backbone="resnet152.tv_in1k",
        size=224,
        precision="fp32",
        frames_per_step=1,
    ),
}


def add_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("features, in place of the preset's").add_argument
    add("--backbone", metavar="NAME", help="a timm model, or siglip2")
    add("--size", type=int, metavar="PX", help="the width and height of the backbone's input")
    add("--precision", choices=get_args(Precision), help="the backbone's")
    add("--rate", type=float, metavar="N", help="steps a second")
    add("--frames-per-step", type=int, metavar="N", help="how many of C3D's 16 frames are new")
    for network in (C3d, Sed, Asc):
        about = "a checkpoint to use instead of the shipped one"
        add(f"--{network.kind}", type=Path, metavar="FILE", help=about)
    add("--pca", type=Path, metavar="FILE", help="follows the C3D: ActivityNet's HDF5, or an .npz")


def chosen(
    args: argparse.Namespace, preset: Preset, roles: Collection[str]
) -> tuple[FeatureKinds, dict[str, bytes]]:
    """With the checkpoints that compute them, by fingerprint."""
    networks: dict[str, bytes] = {}

    def attach(path: Path) -> str:
        networks[name := fingerprint(path)] = path.read_bytes()
        return name

    if not 0 < (rate := preset.rate if args.rate is None else args.rate) <= MAX_RATE:
        raise BadSetup(f"--rate must be above 0, and at most {MAX_RATE}")
    appearance = _appearance(args, preset) if "appearance" in roles else None
    motion = audio = None
    if "motion" in roles:
        with tempfile.TemporaryDirectory() as scratch:
            c3d = C3d.load(path := args.c3d or C3d.shipped())
            if args.pca:
                c3d, path = with_pca(c3d, args.pca), Path(scratch, "c3d")
                c3d.save(path, half=False)
            frames = args.frames_per_step or preset.frames_per_step or c3d.settings.frames_per_step
            if not 1 <= frames <= CLIP_FRAMES:
                raise BadSetup(f"--frames-per-step must be from 1 to {CLIP_FRAMES}")
            motion = Motion(attach(path), frames, c3d.units)
    if "audio" in roles:
        sed, asc = args.sed or Sed.shipped(), args.asc or Asc.shipped()
        units = len(Sed.load(sed).settings.labels) + len(Asc.load(asc).settings.labels)
        audio = Audio(attach(sed), attach(asc), units)
    glance = GLANCE if "glance" in roles else None
    return FeatureKinds(1 / rate, appearance, glance, motion, audio), networks


def _appearance(args: argparse.Namespace, preset: Preset) -> Appearance:
    tuned = args.size or args.precision
    if args.backbone == SIGLIP.backbone and tuned:
        raise BadSetup(f"{SIGLIP.backbone} has the bundle's size and precision, and no other")
    if args.backbone == SIGLIP.backbone or (preset.embedded and not (args.backbone or tuned)):
        return SIGLIP
    name, size = args.backbone or preset.backbone, args.size or preset.size
    if not any(name in (full, full.split(".")[0]) for full in timm.list_pretrained()):
        raise BadSetup(f"timm has no pretrained model {name!r}")
    if not 1 <= size <= MAX_SIZE:
        raise BadSetup(f"--size must be from 1 to {MAX_SIZE}")
    units = timm.create_model(name, num_classes=0).head_hidden_size
    return Appearance(name, size, args.precision or preset.precision, units)
