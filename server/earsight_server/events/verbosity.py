"""Checks the verbosity that a stream or a subscription asks for."""

from earsight_protos import earsight_pb2 as pb
from earsight_server.errors import BadInput


def checked_verbosity(given: pb.Verbosity.ValueType) -> pb.Verbosity.ValueType:
    if given not in pb.Verbosity.values():
        raise BadInput(f"there is no verbosity {given}")
    return given or pb.VERBOSITY_NORMAL
