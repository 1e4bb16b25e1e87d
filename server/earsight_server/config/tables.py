"""What every table of the configuration file has in common."""

import difflib
import os
import re
from collections.abc import Callable, Iterable
from typing import Any

from pydantic import BaseModel, ConfigDict, model_validator

NEAR = 0.65  # Of difflib's likeness: one wrong letter in three passes.
LEAST_PART = 3  # Letters.


def hint(name: str, names: Iterable[str]) -> str:
    """The end of a message about an unknown name: the known one that was likely meant, if any."""
    known, typed = {each.casefold(): each for each in names}, name.casefold()
    near = difflib.get_close_matches(typed, known, 1, NEAR)
    if not near and len(typed) >= LEAST_PART:  # It may be cut short, or lack a word.
        near = [each for each in known if re.search(rf"(^|[\W_]){re.escape(typed)}", each)]
    return f"; did you mean {known[min(near, key=len)]!r}?" if near else ""


class Table(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, hide_input_in_errors=True)

    @model_validator(mode="before")
    @classmethod
    def _only_known_names(cls, values: Any) -> Any:
        for name in values if isinstance(values, dict) else ():
            if name not in cls.model_fields:
                raise ValueError(f"there is no setting {name!r}{hint(name, cls.model_fields)}")
        return values


def from_environment(text: str, escape: Callable[[str], str] = str) -> str:
    """Fills in each ${NAME}."""

    def value(match: re.Match[str]) -> str:
        if match[1] not in os.environ:
            raise ValueError(f"the environment variable {match[1]} is not set")
        return escape(os.environ[match[1]])

    return re.sub(r"\$\{(\w+)\}", value, text)
