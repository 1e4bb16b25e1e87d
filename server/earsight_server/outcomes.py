"""How each fault ends a call, on gRPC and on the page alike."""

import logging
from typing import NamedTuple

from grpc import StatusCode

from .pipeline.errors import BadInput, Busy, NotFound, OutOfMemory, Unavailable

log = logging.getLogger(__name__)
CODES = {
    BadInput: StatusCode.INVALID_ARGUMENT,
    NotFound: StatusCode.NOT_FOUND,
    Unavailable: StatusCode.UNAVAILABLE,
    Busy: StatusCode.RESOURCE_EXHAUSTED,
    OutOfMemory: StatusCode.RESOURCE_EXHAUSTED,
}


class Outcome(NamedTuple):
    code: StatusCode
    cause: str


def outcome_of(error: Exception) -> Outcome:
    for kind, code in CODES.items():
        if isinstance(error, kind):
            return Outcome(code, str(error))
    log.error("A call failed", exc_info=error)
    return Outcome(StatusCode.INTERNAL, "the server failed; its log has the cause")
