"""`earsight secure`"""

import argparse
import json
import secrets
import sys
import tomllib
from pathlib import Path

from earsight_server.config.certificates import (
    authority_in,
    is_ours,
    names_in,
    own_names,
    self_signed,
)
from earsight_server.config.file import read_config
from earsight_server.config.secure_files import appending, replacing
from earsight_server.config.security import digest
from earsight_server.config.settings import Settings, require_plain_name
from earsight_server.config.tables import hint
from earsight_server.errors import BadSetup

CERTIFICATE, KEY = "earsight.crt", "earsight.key"


def main(parser: argparse.ArgumentParser, argv: list[str]) -> None:
    parser.epilog = "The token is printed once, on standard output. Only its hash is stored."
    add = parser.add_argument
    about = "the configuration file to make, or to add to (default: earsight.toml)"
    add("--config", type=Path, default=Path("earsight.toml"), metavar="FILE", help=about)
    about = "a further name or address of this machine; may be repeated"
    add("--name", action="append", default=[], metavar="HOST", help=about)
    add("--token", default="home", metavar="NAME", help="what to call the token (default: home)")
    limits = parser.add_mutually_exclusive_group().add_argument
    limits("--camera", action="append", help="limit the token to this one; may be repeated")
    limits("--no-cameras", action="store_true", help="limit it to its own media, as for glasses")
    limits("--metrics-only", action="store_true", help="make a token for Prometheus")
    limits("--renew", action="store_true", help="replace the certificate, and make no token")
    args = parser.parse_args(argv)

    config, token = args.config, secrets.token_urlsafe(24)
    values = read_config(config) if config.exists() else {}
    tls = values.get("tls") or {}
    if tls and args.name and not args.renew:
        raise BadSetup(f"{config} has a certificate: add --renew to replace it")
    added = "" if tls else f'\n[tls]\ncertificate = "{CERTIFICATE}"\nkey = "{KEY}"\n'
    added += "" if args.renew else _token_table(args, token, values)
    try:
        tomllib.loads((config.read_text("utf-8-sig") if config.exists() else "") + added)
    except ValueError as error:
        raise BadSetup(f"{config} cannot be added to: write its tables as [tokens.NAME]") from error

    config.parent.mkdir(parents=True, exist_ok=True)
    certificate = Path(tls.get("certificate", config.parent / CERTIFICATE))
    key, names = Path(tls.get("key", config.parent / KEY)), [*args.name, *own_names()]
    files = _new_files(certificate, key, names, args.renew) if args.renew or not tls else {}
    with replacing(files, private=key), appending(config, added):
        if not args.renew:  # A token that reached nobody must not take up its name.
            _print_token(token)
    authority = _authority_of(certificate)
    for_phones = f"\nFor a phone or a browser to trust it, install {authority} there."
    if args.renew:
        advice = f"Restart the server, and give its clients the new {certificate}."
        print(advice + for_phones, file=sys.stderr)
        return
    usual = {
        name: values.get(name, Settings.model_fields[name].default)
        for name in ("port", "page_port")
    }
    print(
        f"\nThat is the token. Keep it: it is not stored. Start or restart the server:\n"
        f"    earsight serve --config {config} --host 0.0.0.0\n"
        f"Give each client the token in EARSIGHT_TOKEN, and a copy of {certificate}:\n"
        f"    earsight subscribe --server {names[0]}:{usual['port']} --ca {certificate.name}\n"
        f"The page is at https://{names[0]}:{usual['page_port']}/"
        + for_phones
        * authority.exists(),
        file=sys.stderr,
    )


def _token_table(args: argparse.Namespace, token: str, values: dict) -> str:
    if require_plain_name(args.token) in values.get("tokens", {}):
        raise BadSetup(f"{args.config} has a token {args.token!r}: name another with --token")
    table = f'\n[tokens.{args.token}]\nsha256 = "{digest(token)}"\n'
    for name in set(args.camera or ()) - set(cameras := values.get("cameras", {})):
        advice = hint(name, cameras) or "; list it first"
        raise BadSetup(f"{args.config} has no camera {name!r}{advice}")
    if args.camera or args.no_cameras:
        table += f"cameras = {json.dumps(args.camera or [])}\n"
    return table + "metrics_only = true\n" * args.metrics_only


def _print_token(token: str) -> None:
    try:
        print(token, flush=True)
    except OSError as error:
        sys.stdout = None  # Or Python would try again as it exits.
        raise BadSetup(f"cannot print the token: {error.strerror}. Nothing was changed") from error


def _authority_of(certificate: Path) -> Path:
    return certificate.with_name(f"{certificate.stem}-ca.crt")


def _new_files(certificate: Path, key: Path, names: list[str], renew: bool) -> dict[Path, bytes]:
    # An empty file is what a full disk leaves, and is nobody's to keep.
    kept = [path for path in (certificate, key) if path.exists() and path.stat().st_size]
    half_written = certificate.exists() and certificate not in kept
    if kept and not (renew or half_written):
        raise BadSetup(f"{kept[0]} exists: name it under [tls], or replace it with --renew")
    if certificate in kept:
        if not is_ours(old := certificate.read_bytes()):
            raise BadSetup(f"{certificate} was made elsewhere, and must be renewed there")
        names = [*names, *names_in(old)]
    chain, private = self_signed(names)
    return {_authority_of(certificate): authority_in(chain), key: private, certificate: chain}
