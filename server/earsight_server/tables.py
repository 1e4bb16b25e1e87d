"""What every table of the configuration file has in common."""

import difflib
import os
import re
from collections.abc import Callable
from typing import Any

from pydantic import BaseModel, ConfigDict, model_validator


def nearest(name: str, names: Any) -> str:
    return next(iter(difflib.get_close_matches(name.lower(), names, 1, cutoff=0)), "")


class Table(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, hide_input_in_errors=True)

    @model_validator(mode="before")
    @classmethod
    def _only_known_names(cls, values: Any) -> Any:
        for name in values if isinstance(values, dict) else ():
            if name not in cls.model_fields:
                suggestion = nearest(name, cls.model_fields)
                raise ValueError(f"there is no setting {name!r}; did you mean {suggestion!r}?")
        return values


def from_environment(text: str, escape: Callable[[str], str] = str) -> str:
    """Fills in each ${NAME}."""

    def value(match: re.Match[str]) -> str:
        if match[1] not in os.environ:
            raise ValueError(f"the environment variable {match[1]} is not set")
        return escape(os.environ[match[1]])

    return re.sub(r"\$\{(\w+)\}", value, text)
