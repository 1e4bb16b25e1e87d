"""How a client proves who it is, and checks who the server is."""

import os
import ssl
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

import grpc

from earsight_protos.limits import is_loopback

from .errors import EarsightError

File = str | os.PathLike[str]


@dataclass(frozen=True)
class Credentials:
    """A token, and the certificates for TLS."""

    token: str = field(default="", repr=False)
    ca: File | None = None  # The server's certificate, or its authority's.
    tls: bool = False  # Without `ca`, the public authorities are trusted.
    certificate: File | None = None  # With `key`, for mutual TLS.
    key: File | None = None

    def headers(self) -> tuple[tuple[str, str], ...]:
        token = self.token.strip()
        if not (token.isascii() and token.isprintable()):
            raise EarsightError("a token is one line of ASCII")
        return (("authorization", f"Bearer {token}"),) if token else ()

    def channel(self, address: str) -> grpc.ChannelCredentials | None:
        """None means no TLS. A token never leaves this machine without it."""
        local = is_loopback(urlsplit(f"//{address}").hostname or "")
        if not (self.tls or self.ca or self.certificate or (self.token and not local)):
            return None
        if bool(self.certificate) != bool(self.key):
            raise EarsightError("a client's certificate and its key go together")
        ca, key, certificate = (
            Path(file).read_bytes() if file else None
            for file in (self.ca, self.key, self.certificate)
        )
        try:  # gRPC would say only that it could not connect.
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            if self.ca:
                context.load_verify_locations(self.ca)
            if self.certificate:
                context.load_cert_chain(self.certificate, self.key, password="")
        except ssl.SSLError:
            raise EarsightError("certificates and keys must be PEM, with no passphrase") from None
        return grpc.ssl_channel_credentials(ca, key, certificate)
