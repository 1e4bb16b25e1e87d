"""The server's settings: defaults, then the configuration file, then flags."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, ValidationError, model_validator

from earsight_protos.limits import DEFAULT_PORT, is_loopback
from earsight_server.errors import BadSetup
from earsight_server.runtime.bundle import default_folder
from earsight_server.runtime.device import DEFAULT_GPU_GB, usable_cores

from .cameras import CameraSettings
from .file import read_config
from .mqtt import MqttSettings
from .ray import RaySettings
from .security import TlsSettings, TokenSettings
from .store import StoreSettings
from .tables import Table, hint

Port = Annotated[int, Field(ge=0, le=65535)]
MAX_DEFAULT_THREADS = 8
MAX_CAMERAS = 256
SECRETS = {"url", "password", "tokens"}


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
    capacity: float | None = Field(None, ge=0)
    max_megabits: float = Field(200, gt=0)
    idle_seconds: float = Field(300, ge=1)
    log_format: Literal["text", "json"] = "text"
    gpu_memory: float = Field(DEFAULT_GPU_GB, ge=2, le=1024)
    ocr_models: Path | None = None
    hardware_decoding: str = "off"
    cameras: dict[str, CameraSettings] = Field({}, max_length=MAX_CAMERAS)
    store: StoreSettings = Field(default_factory=lambda: StoreSettings.model_validate({}))
    mqtt: MqttSettings | None = None
    tls: TlsSettings | None = None
    tokens: dict[str, TokenSettings] = Field({})
    behind_proxy: bool = False
    ray: RaySettings | None = None
    _file: Path | None = None

    @property
    def file(self) -> Path | None:
        return self._file

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        for name in (*self.cameras, *self.tokens):
            require_plain_name(name)
        for name, token in self.tokens.items():
            for camera in set(token.cameras or ()) - self.cameras.keys():
                advice = hint(camera, self.cameras)
                raise ValueError(f"tokens.{name}: there is no camera {camera!r}{advice}")
        protected = self.tls and (self.tokens or self.tls.client_ca)
        if not (protected or self.behind_proxy or is_loopback(self.host)):
            raise ValueError(
                f"listening on {self.host} needs both TLS and a token: `earsight secure` makes "
                "them. If a proxy provides both, say so with --behind-proxy"
            )
        return self

    @classmethod
    def load(cls, file: Path | None, flags: dict[str, Any]) -> Self:
        values = read_config(file) if file else {}
        try:
            settings = cls(
                **values | {name: flag for name, flag in flags.items() if flag is not None}
            )
        except ValidationError as error:
            raise BadSetup("; ".join(dict.fromkeys(map(_fault, error.errors())))) from None
        settings._file = file if file and file.is_file() else None  # A pipe cannot be read again.
        return settings


def require_plain_name(name: str) -> str:
    """A name goes into MQTT topics, Home Assistant's ids and the log."""
    if not re.fullmatch(r"[\w-]{1,64}", name, re.ASCII):
        raise BadSetup(f"the name {name!r} may have only letters, digits, - and _, and 64 at most")
    return name


def _fault(error: Any) -> str:
    """Shows a value only if it is a number or a word, and so not an address or a password."""
    names, given = [part for part in error["loc"] if isinstance(part, str)], error["input"]
    where = ".".join(names)
    plain = isinstance(given, int | float | str) and re.fullmatch(r"[\w.-]*", str(given))
    if plain and names and not SECRETS.intersection(names):
        where += f" = {given!r}"
    return f"{where}: {error['msg'].removeprefix('Value error, ')}".removeprefix(": ")
