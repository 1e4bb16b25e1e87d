"""`earsight health`"""

import argparse
import socket
from pathlib import Path
from typing import Any

import grpc
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub

from earsight_protos.limits import DEFAULT_PORT
from earsight_server.config.certificates import names_in
from earsight_server.config.file import address_of, read_config

SECONDS = 4.0


def main(parser: argparse.ArgumentParser, argv: list[str]) -> None:
    parser.add_argument("--config", type=Path, metavar="FILE", help="the server's own file")
    parser.add_argument("--port", type=int, metavar="P", help="in place of the file's")
    args = parser.parse_args(argv)
    values = read_config(args.config) if args.config else {}
    host, tls = values.get("host", "0.0.0.0"), values.get("tls", {})
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    port = args.port or values.get("port", DEFAULT_PORT)
    if "client_ca" in tls:  # This has no certificate that the server would accept.
        socket.create_connection((host, port), SECONDS).close()
        print("Listening")
        return
    address = address_of(host, port)
    with _channel(address, tls.get("certificate")) as channel:
        stub: Any = HealthStub(channel)
        try:
            status = stub.Check(HealthCheckRequest(), timeout=SECONDS).status
        except grpc.RpcError:
            raise SystemExit(f"earsight: no server answers at {address}") from None
    if status != HealthCheckResponse.SERVING:
        raise SystemExit("earsight: the server is not serving")
    print("Serving")


def _channel(address: str, certificate: Path | None) -> grpc.Channel:
    options: list[tuple[str, int | str]] = [("grpc.enable_http_proxy", 0)]
    if certificate is None:
        return grpc.insecure_channel(address, options)
    # The server's own certificate is what is trusted, under whatever name it has.
    pem = certificate.read_bytes()
    name = next(iter(names_in(pem)), "localhost").replace("*", "any")
    options.append(("grpc.ssl_target_name_override", name))
    return grpc.secure_channel(address, grpc.ssl_channel_credentials(pem), options)
