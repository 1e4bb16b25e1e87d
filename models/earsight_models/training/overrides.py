"""Changes a network's settings by a JSON file."""

from dataclasses import asdict
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from earsight_models.data.published import opened_json
from earsight_server.config.tables import hint
from earsight_server.errors import BadSetup

Settings = TypeVar("Settings")


def with_settings(settings: Settings, path: Path | None) -> Settings:
    if path is None:
        return settings
    with opened_json(path, "a JSON object of settings") as table:
        changes = dict(table.items())
    base: Any = settings
    try:
        return TypeAdapter(type(settings)).validate_python(_merged(asdict(base), changes, path))
    except ValidationError as error:
        faults = (f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors())
        raise BadSetup(f"{path}: {'; '.join(faults)}") from error


def _merged(base: dict[str, Any], changes: dict[str, Any], path: Path) -> dict[str, Any]:
    for name, value in changes.items():
        if name not in base:
            raise BadSetup(f"{path}: there is no setting {name!r}{hint(name, base)}")
        nested = isinstance(value, dict) and isinstance(base[name], dict)
        base[name] = _merged(base[name], value, path) if nested else value
    return base
