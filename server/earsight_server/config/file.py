"""Reads the configuration file, and spells the addresses that it gives."""

import tomllib
from pathlib import Path
from typing import Any

from earsight_server.errors import BadSetup

# Each starts from the file's folder. A * stands for any name.
PATHS = (
    "models",
    "ocr_models",
    "cameras.*.certificate",
    "store.folder",
    "mqtt.ca",
    "tls.certificate",
    "tls.key",
    "tls.client_ca",
)


def address_of(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def read_config(file: Path) -> dict[str, Any]:
    try:
        values = tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise BadSetup(f"{file} is not TOML in UTF-8: {error}") from error
    for path in PATHS:
        _resolve(values, path.split("."), file.parent)
    return values


def _resolve(table: Any, names: list[str], folder: Path) -> None:
    first, *rest = names
    for name, value in table.items() if isinstance(table, dict) else ():
        if first in (name, "*") and rest:
            _resolve(value, rest, folder)
        elif first == name and isinstance(value, str):
            table[name] = folder / Path(value).expanduser()
