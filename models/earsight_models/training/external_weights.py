"""Fits weights that were trained elsewhere into our networks. Reading them runs no code."""

import difflib
import json
import pickle
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import Tensor, nn

from earsight_models.data.published import opened_json
from earsight_models.data.words import Vocabulary
from earsight_server.errors import BadSetup

USUAL_NAMES = {
    "start": ("start", "bos", "sos", "s", "go"),
    "end": ("end", "eos", "/s", "stop"),
    "unknown": ("unknown", "unk"),
    "padding": ("pad", "padding", "null"),
}


def read_weights(path: Path) -> dict[str, Tensor]:
    """Nested dictionaries give dotted names. Whatever is not a tensor is left out."""

    def flat(prefix: str, value: Any) -> dict[str, Tensor]:
        if not isinstance(value, Mapping):
            return {prefix[:-1]: value} if isinstance(value, Tensor) else {}
        return {
            n: t for key, each in value.items() for n, t in flat(f"{prefix}{key}.", each).items()
        }

    try:
        if path.suffix == ".safetensors":
            return safetensors.torch.load_file(path)
        return flat("", torch.load(path, map_location="cpu", weights_only=True))
    except (
        pickle.UnpicklingError,
        safetensors.SafetensorError,
        RuntimeError,
        EOFError,
        LookupError,
        TypeError,
        ValueError,
    ) as error:
        raise BadSetup(f"{path} is not a torch state dict of weights alone") from error


def renamed(weights: dict[str, Tensor], path: Path) -> dict[str, Tensor]:
    """The file maps a name, or its first parts, to ours, or to null for what is not needed."""
    with opened_json(path, "a JSON object of their names and ours") as table:
        ours = {
            theirs.strip("."): None if own is None else own.strip(".")
            for theirs, own in table.items()
        }
    found: dict[str, Tensor] = {}
    for name, value in weights.items():
        parts = name.split(".")
        cut = next((n for n in range(len(parts), -1, -1) if ".".join(parts[:n]) in ours), 0)
        if (start := ours.get(".".join(parts[:cut]), "")) is not None:
            if (own := ".".join(filter(None, [start, *parts[cut:]]))) in found:
                raise BadSetup(f"{path} gives two tensors the name {own}")
            found[own] = value
    return found


def fill(network: nn.Module, weights: dict[str, Tensor], optional: tuple[str, ...]) -> list[str]:
    """Loads them if all fit, and otherwise says what is wrong with each that does not."""
    wanted = network.state_dict()
    lacking = [name for name in wanted if name not in weights and not name.endswith(optional)]
    faults = [f"{name} should be {tuple(wanted[name].shape)}, and is missing" for name in lacking]
    for name, value in weights.items():
        if name not in wanted:
            hint = "".join(f": is it {n}?" for n in difflib.get_close_matches(name, lacking, 1))
            faults.append(f"{name} {tuple(value.shape)} has no place{hint}")
        elif value.shape != wanted[name].shape:
            shapes = tuple(wanted[name].shape), tuple(value.shape)
            faults.append(f"{name} should be {shapes[0]}, and is {shapes[1]}")
        elif not value.isfinite().all():
            faults.append(f"{name} has values that are not finite")
    if not faults:
        network.load_state_dict(weights, strict=False)
    return faults


def read_names(path: Path) -> tuple[str, ...]:
    """A name on each line, or JSON: a list, or an object of names and their numbers."""
    if path.suffix.lower() != ".json":
        try:
            names = [line.strip() for line in path.read_text("utf-8-sig").rstrip().split("\n")]
        except UnicodeError as error:
            raise BadSetup(f"{path} is not UTF-8 text: save it as that") from error
    else:
        with opened_json(
            path, "a list of names, or an object of names and numbers from 0"
        ) as table:
            if isinstance(table, dict):
                by_name = all(isinstance(number, int) for number in table.values())
                pairs = ((n, name) for name, n in table.items()) if by_name else table.items()
                numbered = {int(number): name for number, name in pairs}
                table = [numbered[number] for number in range(len(table))]
            names = [name.strip() for name in table]
    seen: set[str] = set()
    for number, name in enumerate(names, 1):
        if not name or "\n" in name or "\r" in name or name in seen:
            fault = "comes twice" if name in seen else "is empty, or has two lines"
            raise BadSetup(f"{path}: name {number}, {json.dumps(name)}, {fault}")
        seen.add(name)
    return tuple(names)


def vocabulary_of(words: tuple[str, ...], given: Mapping[str, str | None]) -> Vocabulary:
    """Special words that are not given are known by their usual names, as `<eos>` or `[PAD]`."""
    marked = {word.strip("<>[]#_").lower(): word for word in words if not word.isalpha()}
    marked |= {word.lower(): word for word in words if word.isalpha() and word.isupper()}
    special = {}
    for role, usual in USUAL_NAMES.items():
        word = given[role] or next((marked[name] for name in usual if name in marked), "")
        if word not in words and (word or role in ("start", "end")):
            raise BadSetup(f"the vocabulary has no {word or role + ' word'}: give --{role}-word")
        special[role] = word
    return Vocabulary(words, **special)
