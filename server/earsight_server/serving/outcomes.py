"""How a call ends, on gRPC and on the page alike: its code, its count, and its line in the log."""

import logging
import random
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from grpc import StatusCode

from earsight_server import errors
from earsight_server.logs import stream_id
from earsight_server.metrics import Metrics

log = logging.getLogger(__name__)
CODES = {
    errors.BadInput: StatusCode.INVALID_ARGUMENT,
    errors.NotFound: StatusCode.NOT_FOUND,
    errors.NotStored: StatusCode.FAILED_PRECONDITION,
    errors.Unauthenticated: StatusCode.UNAUTHENTICATED,
    errors.Forbidden: StatusCode.PERMISSION_DENIED,
    errors.TimedOut: StatusCode.DEADLINE_EXCEEDED,
    errors.Unavailable: StatusCode.UNAVAILABLE,
    errors.Busy: StatusCode.RESOURCE_EXHAUSTED,
    errors.OutOfMemory: StatusCode.RESOURCE_EXHAUSTED,
}
RETRY_SECONDS = (5, 15)  # Spread out, so that those who were refused together do not return so.
LOGGED = ("Watch", "Subscribe")  # Other calls are logged only if they are denied.


@dataclass
class Outcome:
    """How one call ended."""

    id: str
    code: StatusCode = StatusCode.CANCELLED
    cause: str = ""
    retry_after: int = 0
    token: str = ""  # Its name.


@contextmanager
def recorded(method: str, metrics: Metrics) -> Iterator[Outcome]:
    """Takes whatever the call raises, and leaves it in the outcome."""
    outcome, began = Outcome(secrets.token_hex(6)), time.monotonic()
    stream_id.set(outcome.id)
    try:
        yield outcome
        outcome.code = StatusCode.OK
    except ConnectionError:
        pass
    except Exception as error:
        _explain(error, outcome)
    finally:
        metrics.calls.labels(method, outcome.code.name).inc()
        if method == "Watch":
            metrics.streams.labels(outcome.code.name).inc()
        denied = outcome.code in (StatusCode.UNAUTHENTICATED, StatusCode.PERMISSION_DENIED)
        if denied or method in LOGGED:
            fields = {"method": method, "code": outcome.code.name, "cause": outcome.cause}
            fields["token"], seconds = outcome.token, round(time.monotonic() - began, 1)
            log.info("A call ended", extra={"fields": fields | {"seconds": seconds}})


def _explain(error: Exception, outcome: Outcome) -> None:
    codes = (code for kind, code in CODES.items() if isinstance(error, kind))
    outcome.code, outcome.cause = next(codes, StatusCode.INTERNAL), str(error)
    if outcome.code == StatusCode.INTERNAL:
        log.error("A call failed", exc_info=error)
        outcome.cause = f"the server failed; its log has the cause, under stream {outcome.id}"
    elif outcome.code == StatusCode.RESOURCE_EXHAUSTED:
        outcome.retry_after = random.randint(*RETRY_SECONDS)
        outcome.cause += f"; try again in {outcome.retry_after} s"
