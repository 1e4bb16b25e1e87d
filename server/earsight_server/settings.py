"""The server's settings: defaults, then the configuration file, then flags."""

import difflib
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, Field, ValidationError

from earsight_protos.limits import DEFAULT_PORT

from .pipeline.bundle import default_folder
from .pipeline.device import DEFAULT_GPU_GB, usable_cores
from .pipeline.errors import BadSetup

Port = Annotated[int, Field(ge=0, le=65535)]
MAX_DEFAULT_THREADS = 8


class Settings(BaseModel):
    host: str = Field("127.0.0.1", min_length=1)
    port: Port = DEFAULT_PORT
    metrics_port: Port = 9464
    device: Literal["auto", "cpu", "cuda"] = "auto"
    models: Path = Field(default_factory=default_folder)
    threads: int = Field(min(usable_cores(), MAX_DEFAULT_THREADS), ge=1)
    max_streams: int = Field(256, ge=1)
    gpu_memory: float = Field(DEFAULT_GPU_GB, ge=2, le=1024)
    hardware_decoding: str = "off"

    @classmethod
    def load(cls, file: Path | None, flags: dict[str, Any]) -> Self:
        values = cls._read(file) if file else {}
        try:
            return cls(**values | {name: flag for name, flag in flags.items() if flag is not None})
        except ValidationError as error:
            faults = (f"{e['loc'][0]} = {e['input']!r}: {e['msg']}" for e in error.errors())
            raise BadSetup("; ".join(faults)) from error

    @classmethod
    def _read(cls, file: Path) -> dict[str, Any]:
        try:
            values = tomllib.loads(file.read_text(encoding="utf-8-sig"))
        except ValueError as error:
            raise BadSetup(f"{file} is not TOML in UTF-8: {error}") from error
        for name in values:
            if name not in cls.model_fields:
                [nearest] = difflib.get_close_matches(name.lower(), cls.model_fields, 1, cutoff=0)
                raise BadSetup(f"{file}: there is no setting {name!r}; did you mean {nearest!r}?")
        if isinstance(values.get("models"), str):
            values["models"] = file.parent / Path(values["models"]).expanduser()
        return values
