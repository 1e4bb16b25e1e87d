"""The server's settings: defaults, then the configuration file, then flags."""

import re
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, ValidationError, field_validator

from earsight_protos.limits import DEFAULT_PORT

from .cameras.settings import CameraSettings, MqttSettings
from .pipeline.bundle import default_folder
from .pipeline.device import DEFAULT_GPU_GB, usable_cores
from .pipeline.errors import BadSetup
from .tables import Table

Port = Annotated[int, Field(ge=0, le=65535)]
MAX_DEFAULT_THREADS = 8
MAX_CAMERAS = 256
SECRETS = ("url", "password")
PATHS = (("models",), ("mqtt", "ca"))  # Each starts from the file's folder.


class Settings(Table):
    host: str = Field("127.0.0.1", min_length=1)
    port: Port = DEFAULT_PORT
    metrics_port: Port = 9464
    page_port: Port = 8464
    page_hosts: tuple[str, ...] = ()
    device: Literal["auto", "cpu", "cuda"] = "auto"
    models: Path = Field(default_factory=default_folder)
    threads: int = Field(min(usable_cores(), MAX_DEFAULT_THREADS), ge=1)
    max_streams: int = Field(256, ge=1)
    gpu_memory: float = Field(DEFAULT_GPU_GB, ge=2, le=1024)
    hardware_decoding: str = "off"
    cameras: dict[str, CameraSettings] = Field({}, max_length=MAX_CAMERAS)
    mqtt: MqttSettings | None = None

    @field_validator("cameras")
    @classmethod
    def _plainly_named(cls, cameras: dict[str, CameraSettings]) -> dict[str, CameraSettings]:
        """A name goes into MQTT topics and Home Assistant's ids."""
        for name in cameras:
            if not re.fullmatch(r"[\w-]{1,64}", name, re.ASCII):
                raise ValueError(f"{name!r} may have only letters, digits, - and _, and 64 at most")
        return cameras

    @classmethod
    def load(cls, file: Path | None, flags: dict[str, Any]) -> Self:
        values = cls._read(file) if file else {}
        try:
            return cls(**values | {name: flag for name, flag in flags.items() if flag is not None})
        except ValidationError as error:
            raise BadSetup("; ".join(dict.fromkeys(map(_fault, error.errors())))) from None

    @classmethod
    def _read(cls, file: Path) -> dict[str, Any]:
        try:
            values = tomllib.loads(file.read_text(encoding="utf-8-sig"))
        except ValueError as error:
            raise BadSetup(f"{file} is not TOML in UTF-8: {error}") from error
        for *tables, name in PATHS:
            table = values.get(tables[0]) if tables else values
            if isinstance(table, dict) and isinstance(table.get(name), str):
                table[name] = file.parent / Path(table[name]).expanduser()
        return values


def _fault(error: Any) -> str:
    """Shows a value only if it is a number or a word, and so not an address or a password."""
    names, given = [part for part in error["loc"] if isinstance(part, str)], error["input"]
    where = ".".join(names)
    plain = isinstance(given, int | float | str) and re.fullmatch(r"[\w.-]*", str(given))
    if plain and names[-1] not in SECRETS:
        where += f" = {given!r}"
    return f"{where}: {error['msg'].removeprefix('Value error, ')}".removeprefix(": ")
