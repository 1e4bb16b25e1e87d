"""Makes a certificate for a home network."""

import socket
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

SUBJECT = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, "Earsight")])
DAYS = 820  # Apple's systems refuse more than 825.


def own_names() -> list[str]:
    """By which others may know this machine, the likeliest first."""
    host, names = socket.gethostname(), []
    with suppress(OSError), socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.connect(("192.0.2.1", 9))  # Sends nothing: it only chooses the outward address.
        names.append(probe.getsockname()[0])
    return [*names, host, f"{host.split('.')[0]}.local", "localhost", "127.0.0.1", "::1"]


def _general_name(name: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ip_address(name))
    except ValueError:
        return x509.DNSName(name.encode("idna").decode())


def self_signed(names: Iterable[str]) -> tuple[bytes, bytes]:
    """A certificate and its key, in PEM. It is no authority, so a phone that trusts it trusts
    nothing else that its key might sign."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    uses = [ExtendedKeyUsageOID.SERVER_AUTH, ExtendedKeyUsageOID.CLIENT_AUTH]
    certificate = (
        x509.CertificateBuilder(SUBJECT, SUBJECT, key.public_key(), x509.random_serial_number())
        .not_valid_before(now - timedelta(days=1))
        .not_valid_after(now + timedelta(days=DAYS))
        .add_extension(x509.SubjectAlternativeName(map(_general_name, dict.fromkeys(names))), False)
        .add_extension(x509.BasicConstraints(ca=False, path_length=None), True)
        .add_extension(x509.ExtendedKeyUsage(uses), False)
        .sign(key, hashes.SHA256())
    )
    pem, plain = serialization.Encoding.PEM, serialization.NoEncryption()
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, plain)
    return certificate.public_bytes(pem), private


def is_ours(pem: bytes) -> bool:
    return x509.load_pem_x509_certificate(pem).issuer == SUBJECT


def names_in(pem: bytes) -> list[str]:
    extensions = x509.load_pem_x509_certificate(pem).extensions
    lists = (
        each.value for each in extensions if isinstance(each.value, x509.SubjectAlternativeName)
    )
    return [str(name.value) for names in lists for name in names]


def expiry(pem: bytes) -> float:
    return x509.load_pem_x509_certificate(pem).not_valid_after_utc.timestamp()
