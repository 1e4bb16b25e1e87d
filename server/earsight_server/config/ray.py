"""The configuration file's `ray` table."""

from typing import Self

from pydantic import Field, model_validator

from .tables import Table


class RaySettings(Table):
    address: str = "auto"
    min_replicas: int = Field(2, ge=1)
    max_replicas: int = Field(8, ge=1)
    streams_per_replica: int = Field(4, ge=1)
    gpus: float = Field(0, ge=0, le=1)

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.min_replicas > self.max_replicas:
            raise ValueError("min_replicas is more than max_replicas")
        return self
