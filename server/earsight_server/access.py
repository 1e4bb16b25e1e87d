"""Who may connect, and what each may see."""

import asyncio
import hashlib
import hmac
import logging
import ssl
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import grpc
from pydantic import Field, SecretStr, ValidationError, field_validator, model_validator

from .configuration import read_config
from .outcomes import Outcome
from .pipeline.errors import BadSetup, Forbidden, Unauthenticated, Unavailable
from .pipeline.scheduler import Asker
from .tables import Table, from_environment

log = logging.getLogger(__name__)
MIN_TOKEN_LENGTH = 16
POLL_SECONDS = 1.0


def digest(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


class TlsSettings(Table):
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


@dataclass(frozen=True)
class Grant:
    name: str = ""
    cameras: tuple[str, ...] | None = None  # None means all.
    metrics_only: bool = False
    max_streams: int | None = None

    def may_see(self, camera: str) -> bool:
        return self.cameras is None or camera in self.cameras

    def require_service(self) -> None:
        if self.metrics_only:
            raise Forbidden("this token is only for metrics")

    def require_metrics(self) -> None:
        """They name every camera, and tell when its room is quiet."""
        if self.cameras is not None and not self.metrics_only:
            raise Forbidden("a token that is limited to some cameras cannot read metrics")


EVERYTHING = Grant()


@dataclass(eq=False)
class Caller:
    """Whoever has made one call."""

    grant: Grant = EVERYTHING
    peer: str = ""  # Its address and port.
    _deadline: asyncio.Timeout | None = None
    _reason: Exception | None = None

    @property
    def asker(self) -> Asker:
        return Asker(f"{self.grant.name}@{self.peer.rpartition(':')[0]}", self.peer)

    def end(self, reason: Exception) -> None:
        """Has the call raise this, wherever it waits."""
        if self._deadline and not self._reason:
            self._reason = reason
            self._deadline.reschedule(0)

    @asynccontextmanager
    async def endable(self) -> AsyncIterator[None]:
        try:
            async with asyncio.timeout(None) as self._deadline:
                yield
        except TimeoutError as error:
            raise self._reason or error from None
        finally:
            self._deadline = None


class Access:
    def __init__(self, tokens: Mapping[str, TokenSettings]) -> None:
        self._required = False
        self._calls: dict[Caller, str] = {}  # Each with its Authorization header.
        self._take(tokens)

    def grant(self, authorization: str) -> Grant:
        """Takes the value of an Authorization header."""
        if not self._required:
            return EVERYTHING
        scheme, _, token = authorization.partition(" ")
        if scheme.lower() != "bearer" or not token.strip():
            raise Unauthenticated("this server needs a token")
        given = digest(token.strip())
        for known, grant in self._grants:
            if hmac.compare_digest(known, given):
                return grant
        raise Unauthenticated("that token is not known")

    @asynccontextmanager
    async def call(self, authorization: str, peer: str, outcome: Outcome) -> AsyncIterator[Caller]:
        """It is ended if its token is deleted or changed."""
        caller = Caller(self.grant(authorization), peer)
        outcome.token = caller.grant.name
        caller.grant.require_service()
        self._calls[caller] = authorization
        try:
            async with caller.endable():
                yield caller
        finally:
            del self._calls[caller]

    async def follow(self, file: Path) -> None:
        """Takes up changes to the file's tokens, until it is cancelled. A change must be read
        twice, since an editor may be halfway through saving it."""
        taken = latest = None
        while True:
            before, latest = latest, await asyncio.to_thread(_token_tables, file)
            if latest == before != taken:
                self._reload(latest, is_news=taken is not None)
                taken = latest
            await asyncio.sleep(POLL_SECONDS)

    def _reload(self, tables: dict[str, Any] | str, is_news: bool) -> None:
        if isinstance(tables, str):
            log.warning("The tokens stay as they were: %s", tables)
            return
        tokens = {}
        for name, table in tables.items():
            try:
                tokens[name] = TokenSettings.model_validate(table)
            except ValidationError as error:
                log.warning("The token %s is left out: %s", name, error.errors()[0]["msg"])
        self._take(tokens)
        if is_news:
            log.info("The tokens have changed: there are %d", len(tokens))
        for caller, authorization in self._calls.items():
            try:
                if self.grant(authorization) != caller.grant:
                    caller.end(Unavailable("what this token may do has changed"))
            except Unauthenticated as error:
                caller.end(error)

    def _take(self, tokens: Mapping[str, TokenSettings]) -> None:
        self._required |= bool(tokens)  # Deleting the last token must not let everyone in.
        self._grants = [
            (
                digest(each.token.get_secret_value()) if each.token else each.sha256.lower(),
                Grant(name, each.cameras, each.metrics_only, each.max_streams),
            )
            for name, each in tokens.items()
        ]


def _token_tables(file: Path) -> dict[str, Any] | str:
    """Or why they cannot be read."""
    try:
        tables = read_config(file).get("tokens", {})
    except (OSError, BadSetup) as error:
        return str(error)
    return tables if isinstance(tables, dict) else "`tokens` is not a table"
