"""Tells FFmpeg which certificates to trust, and finds out why it refused one."""

import os
import socket
import ssl
from typing import Any

from .urls import Url

PORTS = {"https": 443, "rtmps": 443, "rtsps": 322}
# PyAV's wheels look only where the system that built them keeps its authorities.
SYSTEM_AUTHORITIES = (
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
)
HOW_TO_TRUST = (
    "To trust a camera's own certificate, save it as a PEM file, and name that in the camera's "
    "`certificate` setting, or with --camera-certificate"
)


class UntrustedCamera(ValueError):
    """A camera whose certificate was refused. Its text says how to trust it."""

    def __init__(self, reason: str) -> None:
        super().__init__(f"its certificate is not trusted ({reason}). {HOW_TO_TRUST}")


def tls_options(url: Url, certificate: str | None, timeout: float) -> dict[str, str]:
    """`certificate` is a file with the camera's own, which is then trusted whatever name it
    bears, or with its authority's. FFmpeg checks each connection that it makes."""
    options = {"tls_verify": "1"}
    if trusted := certificate or _system_authorities():
        options["ca_file"] = trusted
    if certificate and url.scheme in PORTS:
        shown, fields = _handshake(url, certificate, timeout, check_name=False)
        if _is_in(certificate, shown):
            options["verifyhost"] = _name_in(fields)
    return options


def require_trusted(url: Url, certificate: str | None, timeout: float) -> None:
    """Raises UntrustedCamera if that is the fault. FFmpeg says only "Input/output error"."""
    if url.scheme in PORTS:
        shown, _ = _handshake(url, certificate, timeout, check_name=False)
        if not (certificate and _is_in(certificate, shown)):
            _handshake(url, certificate, timeout, check_name=True)


def tls_context(certificate: str | None) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=certificate or _system_authorities())
    except OSError:
        raise ValueError(f"{certificate} is not a readable file of PEM certificates") from None
    # A camera's own may be signed by its maker, and seldom keeps to the letter of X.509.
    context.verify_flags = ssl.VERIFY_X509_PARTIAL_CHAIN if certificate else ssl.VERIFY_DEFAULT
    context.set_ciphers("DEFAULT:@SECLEVEL=1")  # As FFmpeg does, or old cameras would be lost.
    return context


def _system_authorities() -> str | None:
    """None where they are not in a file, as on macOS and Windows."""
    files = (ssl.get_default_verify_paths().cafile or "", *SYSTEM_AUTHORITIES)
    return next(filter(os.path.isfile, files), None)


def _handshake(
    url: Url, certificate: str | None, timeout: float, check_name: bool
) -> tuple[bytes, Any]:
    """The camera's certificate, in DER and as fields. Nothing is sent over the connection."""
    context = tls_context(certificate)
    context.check_hostname = check_name
    try:
        with (
            socket.create_connection((url.host, url.port or PORTS[url.scheme]), timeout) as plain,
            context.wrap_socket(plain, server_hostname=url.host) as secure,
        ):
            return secure.getpeercert(binary_form=True) or b"", secure.getpeercert()
    except ssl.SSLCertVerificationError as error:
        # The rest of the message may quote the host.
        raise UntrustedCamera(error.verify_message.partition(",")[0]) from None


def _is_in(file: str, der: bytes) -> bool:
    with open(file, encoding="ascii", errors="replace") as pem:
        return "".join(ssl.DER_cert_to_PEM_cert(der).split()) in "".join(pem.read().split())


def _name_in(fields: Any) -> str:
    """FFmpeg cannot leave out its check of the name, so it is given the certificate's own."""
    names = [v for kind, v in fields.get("subjectAltName", ()) if kind in ("DNS", "IP Address")]
    names += [v for part in fields.get("subject", ()) for kind, v in part if kind == "commonName"]
    if not names:
        raise ValueError("its certificate bears no name at all: have the camera make one that does")
    return names[0].replace("*", "any")
