"""The flags that choose among a camera's events, for `subscribe` and `history`."""

import argparse
from collections.abc import Sequence
from typing import Any

from earsight.requests import Filter

from .flags import add_mute_flag


def add_filter_flags(parser: argparse.ArgumentParser, types: Sequence[str]) -> None:
    add = parser.add_argument
    many: dict[str, Any] = {"action": "append", "default": []}
    add("--type", choices=types, help="only this kind", **many)
    add("--sound", metavar="LABEL", help="of the sounds, only this one and its kinds", **many)
    add("--dangers", action="store_true", help="of the sounds, only dangers")
    add("--min-score", type=float, default=0, metavar="S", help="for sounds, scenes and objects")
    add("--word", help="of captions and speech, only what holds this, or a kind of it", **many)
    add("--object", metavar="LABEL", help="of the objects, only this one and its kinds", **many)
    add("--zone", metavar="NAME", help="of the objects, only those that enter this zone", **many)
    add_mute_flag(parser)


def filter_of(args: argparse.Namespace) -> Filter:
    return Filter(
        args.type,
        args.sound,
        args.dangers,
        args.min_score,
        args.word,
        args.mute,
        args.object,
        args.zone,
    )
