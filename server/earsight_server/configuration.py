"""Reads the configuration file, and spells the addresses that it gives."""

import tomllib
from pathlib import Path
from typing import Any

from .pipeline.errors import BadSetup

# Each starts from the file's folder.
PATHS = ("models", "mqtt.ca", "tls.certificate", "tls.key", "tls.client_ca")


def address_of(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def read_config(file: Path) -> dict[str, Any]:
    try:
        values = tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise BadSetup(f"{file} is not TOML in UTF-8: {error}") from error
    for outer, _, name in (path.rpartition(".") for path in PATHS):
        table = values.get(outer) if outer else values
        if isinstance(table, dict) and isinstance(table.get(name), str):
            table[name] = file.parent / Path(table[name]).expanduser()
    return values
