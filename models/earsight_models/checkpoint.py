"""Checkpoints: safetensors with their settings in the header. Loading one runs no code."""

import hashlib
import io
import json
import os
from dataclasses import asdict
from pathlib import Path
from typing import Any, Generic, Self, TypeVar

import safetensors
import safetensors.torch
import torch
from pydantic import TypeAdapter, ValidationError
from torch import Tensor, nn

from earsight_server.errors import BadSetup

FORMAT = 1
ATTACHED = "attached/"
SHIPPED = Path(__file__).parent / "weights"

Settings = TypeVar("Settings")


class Network(nn.Module, Generic[Settings]):
    """A module that is rebuilt from a dataclass of settings."""

    kind: str
    settings_type: type[Settings]

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.settings = settings
        self.attached: dict[str, bytes] = {}  # Other checkpoints that it needs, by fingerprint.

    @classmethod
    def shipped(cls) -> Path:
        return SHIPPED / f"{cls.kind}.safetensors"

    def save(self, path: Path, half: bool = True) -> None:
        settings: Any = self.settings
        header = {"format": FORMAT, "model": self.kind, "settings": asdict(settings)}
        tensors = {
            name: (value.half() if half and value.is_floating_point() else value).cpu().contiguous()
            for name, value in self.state_dict().items()
        }
        for name, content in self.attached.items():
            tensors[ATTACHED + name] = torch.frombuffer(bytearray(content), dtype=torch.uint8)
        write_tensors(path, tensors, {"earsight": json.dumps(header)})

    @classmethod
    def load(cls, path: Path) -> Self:
        header = read_header(path)
        if header["model"] != cls.kind:
            raise BadSetup(f"{path} holds a {header['model']} model, not a {cls.kind} model")
        try:
            network = cls(TypeAdapter(cls.settings_type).validate_python(header["settings"]))
            tensors = safetensors.torch.load_file(path)
            for name in [name for name in tensors if name.startswith(ATTACHED)]:
                content = tensors.pop(name).numpy().tobytes()
                network.attached[fingerprint(content)] = content
            network.load_state_dict(tensors)
        except (ValidationError, RuntimeError) as error:
            raise BadSetup(f"{path} does not fit its own settings: {error}") from error
        return network.eval()


def read_header(path: Path) -> dict[str, Any]:
    try:
        with safetensors.safe_open(path, "pt") as file:
            header = json.loads((file.metadata() or {})["earsight"])
    except (safetensors.SafetensorError, OSError, KeyError, ValueError) as error:
        raise BadSetup(f"{path} is not an Earsight checkpoint: {error}") from error
    if header["format"] > FORMAT:
        raise BadSetup(f"{path} has checkpoint format {header['format']}: upgrade Earsight")
    return header


def write_tensors(path: Path, tensors: dict[str, Tensor], header: dict[str, str]) -> None:
    write_whole(path, safetensors.torch.save(tensors, header))


def write_whole(path: Path, content: bytes, durable: bool = False) -> None:
    """The file appears whole, or not at all. If `durable`, that holds through a power cut too."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(path.name + ".partial")
    try:
        with partial.open("wb") as file:
            file.write(content)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        partial.replace(path)
    except BaseException:
        partial.unlink(missing_ok=True)  # On a full disk, it holds the last of the room.
        raise


def fingerprint(content: Path | bytes) -> str:
    """A short name that changes whenever the content does."""
    with content.open("rb") if isinstance(content, Path) else io.BytesIO(content) as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:12]
