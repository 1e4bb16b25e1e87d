"""The configuration file's `mqtt` table."""

from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, SecretStr, field_validator, model_validator

from earsight_protos.limits import is_loopback

from .tables import Table, from_environment

Topic = Annotated[str, Field(pattern=r"^[\w-]+(/[\w-]+)*$")]


class MqttSettings(Table):
    host: str = Field(min_length=1)
    port: int | None = Field(None, ge=1, le=65535)
    username: str = ""
    password: SecretStr = SecretStr("")
    tls: bool = False
    ca: Path | None = None
    password_in_clear: bool = False
    topic: Topic = "earsight"
    discovery: Topic = "homeassistant"

    @field_validator("password")
    @classmethod
    def _filled_in(cls, secret: SecretStr) -> SecretStr:
        return SecretStr(from_environment(secret.get_secret_value()))

    @property
    def secure(self) -> bool:
        return self.tls or self.ca is not None

    @model_validator(mode="after")
    def _keeps_its_password(self) -> Self:
        is_safe = self.secure or is_loopback(self.host) or self.password_in_clear
        if self.password.get_secret_value() and not is_safe:
            raise ValueError(
                "the password would cross the network unencrypted: set `tls = true` or `ca`, or "
                "allow it with `password_in_clear = true`"
            )
        return self
