"""The configuration file's `store` table."""

from pathlib import Path

from platformdirs import user_state_path
from pydantic import Field

from .tables import Table


class StoreSettings(Table):
    """Where the cameras' events are kept, and how many."""

    folder: Path = Field(default_factory=lambda: user_state_path("earsight"))
    days: float = Field(30, ge=0, le=36_500)
    gigabytes: float = Field(5, ge=0.001, le=100_000)
    frames: bool = False
