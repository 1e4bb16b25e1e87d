"""The configuration file's `mqtt` table."""

from pathlib import Path
from typing import Annotated

from pydantic import Field, SecretStr, field_validator

from ..tables import Table, from_environment

Topic = Annotated[str, Field(pattern=r"^[\w-]+(/[\w-]+)*$")]


class MqttSettings(Table):
    host: str = Field(min_length=1)
    port: int | None = Field(None, ge=1, le=65535)
    username: str = ""
    password: SecretStr = SecretStr("")
    tls: bool = False
    ca: Path | None = None
    topic: Topic = "earsight"
    discovery: Topic = "homeassistant"

    @field_validator("password")
    @classmethod
    def _filled_in(cls, secret: SecretStr) -> SecretStr:
        return SecretStr(from_environment(secret.get_secret_value()))
