"""Makes a certificate for a home network."""

import re
import secrets
import socket
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

PEM = serialization.Encoding.PEM
OWN_ISSUER = re.compile(r"CN=Earsight( CA [0-9a-f]{8})?")  # The first release made no authority.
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
        return x509.DNSName(name.rstrip(".").encode("idna").decode())


def _constraints(names: list[x509.GeneralName]) -> x509.NameConstraints:
    """Only host names: gRPC's TLS library refuses any chain that constrains addresses."""
    hosts = [name.value.removeprefix("*.") for name in names if isinstance(name, x509.DNSName)]
    return x509.NameConstraints([x509.DNSName(host) for host in hosts or ["invalid"]], None)


def _named(common_name: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, common_name)])


def _key_usage(authority: bool) -> x509.KeyUsage:
    return x509.KeyUsage(
        digital_signature=True,
        content_commitment=False,
        key_encipherment=False,
        data_encipherment=False,
        key_agreement=False,
        key_cert_sign=authority,
        crl_sign=authority,
        encipher_only=False,
        decipher_only=False,
    )


def self_signed(names: Iterable[str]) -> tuple[bytes, bytes]:
    """A certificate followed by the self-signed authority that issued it, and its key, in PEM.

    An iPhone can trust only an authority. This one is constrained to the names, and its key is
    thrown away, so a phone that trusts it trusts this one certificate and no other.
    """
    key, signer = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
    now, named = datetime.now(UTC), list(dict.fromkeys(map(_general_name, names)))
    # Systems look an authority up by its name, so each has its own.
    issuer = _named(f"Earsight CA {secrets.token_hex(4)}")
    identifier = x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key())

    def begun(
        subject: x509.Name, own: ec.EllipticCurvePrivateKey, ca: bool
    ) -> x509.CertificateBuilder:
        return (
            x509.CertificateBuilder(issuer, subject, own.public_key(), x509.random_serial_number())
            .not_valid_before(now - timedelta(days=1))
            .not_valid_after(now + timedelta(days=DAYS))
            .add_extension(x509.BasicConstraints(ca, path_length=0 if ca else None), True)
            .add_extension(_key_usage(ca), True)
            .add_extension(x509.SubjectKeyIdentifier.from_public_key(own.public_key()), False)
            .add_extension(identifier, False)
        )

    uses = [ExtendedKeyUsageOID.SERVER_AUTH, ExtendedKeyUsageOID.CLIENT_AUTH]
    chain = (
        begun(_named("Earsight"), key, ca=False)
        .add_extension(x509.SubjectAlternativeName(named), False)
        .add_extension(x509.ExtendedKeyUsage(uses), False),
        begun(issuer, signer, ca=True).add_extension(_constraints(named), True),
    )
    public = b"".join(each.sign(signer, hashes.SHA256()).public_bytes(PEM) for each in chain)
    plain = serialization.NoEncryption()
    return public, key.private_bytes(PEM, serialization.PrivateFormat.PKCS8, plain)


def authority_in(pem: bytes) -> bytes:
    return x509.load_pem_x509_certificates(pem)[-1].public_bytes(PEM)


def is_ours(pem: bytes) -> bool:
    try:
        issuer = x509.load_pem_x509_certificate(pem).issuer
    except ValueError:
        return False
    return bool(OWN_ISSUER.fullmatch(issuer.rfc4514_string()))


def names_in(pem: bytes) -> list[str]:
    extensions = x509.load_pem_x509_certificate(pem).extensions
    lists = (
        each.value for each in extensions if isinstance(each.value, x509.SubjectAlternativeName)
    )
    return [str(name.value) for names in lists for name in names]


def expiry(pem: bytes) -> float:
    return x509.load_pem_x509_certificate(pem).not_valid_after_utc.timestamp()
