"""The configuration file's `tls` and `tokens` tables."""

import hashlib
import ssl
from pathlib import Path
from typing import Self

import grpc
from pydantic import Field, SecretStr, field_validator, model_validator

from earsight_server.errors import BadSetup

from .tables import Table, from_environment

MIN_TOKEN_LENGTH = 16


def digest(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


class TlsSettings(Table):
    """The server's certificate, and for mutual TLS its clients' authority."""

    certificate: Path
    key: Path
    client_ca: Path | None = None

    def context(self) -> ssl.SSLContext:
        """Also finds any fault in the files, which gRPC would call a failure to listen."""
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        files = f"{self.certificate} and {self.key}"
        try:
            context.load_cert_chain(self.certificate, self.key, password="")
            if self.client_ca:
                files, context.verify_mode = str(self.client_ca), ssl.CERT_REQUIRED
                context.load_verify_locations(self.client_ca)
        except ssl.SSLError as error:
            cause = "they must be PEM, with no passphrase, and the key must be the certificate's"
            raise BadSetup(f"tls: cannot use {files}: {cause}") from error
        except OSError as error:
            raise BadSetup(f"tls: cannot read {files}: {error.strerror}") from error
        return context

    def credentials(self) -> grpc.ServerCredentials:
        self.context()
        pair = self.key.read_bytes(), self.certificate.read_bytes()
        clients = self.client_ca.read_bytes() if self.client_ca else None
        return grpc.ssl_server_credentials([pair], clients, require_client_auth=bool(clients))


class TokenSettings(Table):
    """One token, and what it may do."""

    sha256: str = Field("", pattern="^([0-9a-fA-F]{64})?$")
    token: SecretStr | None = None
    cameras: tuple[str, ...] | None = None
    metrics_only: bool = False
    max_streams: int | None = Field(None, ge=0)

    @field_validator("token")
    @classmethod
    def _filled_in(cls, secret: SecretStr) -> SecretStr:
        token = from_environment(secret.get_secret_value()).strip()
        if len(token) < MIN_TOKEN_LENGTH or not token.isascii():
            raise ValueError(f"it must have at least {MIN_TOKEN_LENGTH} ASCII characters")
        return SecretStr(token)

    @model_validator(mode="after")
    def _one_secret(self) -> Self:
        if bool(self.sha256) == bool(self.token):
            raise ValueError("it needs either `sha256` or `token`")
        return self
