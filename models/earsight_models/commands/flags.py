"""The flags that `earsight train` and `earsight eval` share, and the data that they name."""

import argparse
from dataclasses import replace
from pathlib import Path

from earsight_models.proposer.footage import footage
from earsight_models.proposer.streams import ComposedStream, composed_streams
from earsight_models.scene import train as scene
from earsight_models.scene.recordings import open_ambiences, read_scenes
from earsight_models.sound import train as sound
from earsight_models.sound.network import SedSettings
from earsight_models.sound.recordings import (
    HOUSEHOLD_FOLDS,
    Recording,
    read_esc10,
    read_folders,
    read_household,
)
from earsight_models.sound.teacher import Teacher
from earsight_models.training.loop import Schedule
from earsight_server.errors import BadInput
from earsight_server.runtime.bundle import Bundle, cache_folder, default_folder

STREAMS = {"train": 200, "validate": 35, "test": 45}


def add_run_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--steps", type=positive, metavar="N", help="instead of the preset's")
    parser.add_argument("--seed", type=int, default=0)


def add_sound_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--esc10", type=Path, required=True, metavar="DIR", help="ESC-10 or ESC-50")
    add("--sounds", type=Path, required=True, metavar="DIR", help="holds speech/, music/, other/")
    about = "the noise-of-life set; the last fifth of each sound is kept for scoring"
    add("--household", type=Path, metavar="DIR", help=about)
    add("--teacher", type=Path, metavar="DIR", help="a bundle with YAMNet, which labels other/")
    add("--preset", choices=sound.PRESETS, default="default")
    add_run_flags(parser)


def sound_recordings(args: argparse.Namespace) -> tuple[list[Recording], list[Recording]]:
    """ESC-10's, and the others."""
    teacher = Teacher(Bundle.open(args.teacher)) if args.teacher else None
    esc10, others = read_esc10(args.esc10), read_folders(args.sounds)
    if args.household:
        others += [each for each in read_household(args.household) if each.fold < HOUSEHOLD_FOLDS]
    if not teacher:
        return esc10, others
    return [*map(teacher.labelled, esc10)], [*map(teacher.labelled, others)]


def add_scene_flags(parser: argparse.ArgumentParser) -> None:
    source = parser.add_mutually_exclusive_group(required=True)
    about = "TUT Acoustic Scenes 2016, or a folder of recordings for each scene"
    source.add_argument("--scenes", type=Path, metavar="DIR", help=about)
    source.add_argument("--esc10", type=Path, metavar="DIR", help="for the shipped ambiences")
    parser.add_argument("--sounds", type=Path, metavar="DIR", help="goes with --esc10")
    parser.add_argument("--preset", choices=scene.PRESETS, default="default")
    add_run_flags(parser)


def scene_run(args: argparse.Namespace) -> tuple[list[scene.Spectrum], SedSettings, Schedule, int]:
    if bool(args.esc10) != bool(args.sounds):
        raise BadInput("--esc10 and --sounds go together")
    settings, plan = scene.PRESETS[args.preset]
    recordings = (
        read_scenes(args.scenes)
        if args.scenes
        else open_ambiences(args.esc10, args.sounds, args.seed)
    )
    return scene.spectra(recordings, settings), settings, schedule(plan, args), args.seed


def add_video_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--msvd", type=Path, required=True, metavar="DIR", help="holds clips/")
    about = "a fixed camera's video to learn from too; may be repeated"
    add("--camera", type=Path, action="append", default=[], metavar="FILE", help=about)


def add_feature_flags(parser: argparse.ArgumentParser, cache: str = "") -> None:
    add = parser.add_argument
    add("--msrvtt", type=Path, required=True, metavar="DIR", help="holds videos/ and the JSON")
    add("--models", type=Path, default=default_folder(), metavar="DIR", help="gives the features")
    if cache:
        default = cache_folder() / cache
        add("--cache", type=Path, default=default, metavar="DIR", help="for features")


def add_stream_flags(parser: argparse.ArgumentParser) -> None:
    add_video_flags(parser)
    add_feature_flags(parser, "streams")
    add = parser.add_argument
    add("--cutouts", type=Path, metavar="DIR", help="PNG pictures with transparent backgrounds")
    add("--streams", type=positive, metavar="N", help="at most this many streams of each split")


def schedule(preset: Schedule, args: argparse.Namespace) -> Schedule:
    return replace(preset, steps=args.steps or preset.steps)


def streams(args: argparse.Namespace, split: str) -> list[ComposedStream]:
    material = footage(split, args.msvd, args.msrvtt, args.cutouts, args.camera)
    count = min(STREAMS[split], args.streams or STREAMS[split])
    return composed_streams(material, split, count, Bundle.open(args.models), args.cache)


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)
