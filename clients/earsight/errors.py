"""The one error that the client raises."""

import grpc


class EarsightError(Exception):
    """A call that failed, or a source that could not be read.

    `code` is the call's gRPC status, or None if the fault was on this side. A server at
    one of its limits gives `retry_after`, in seconds."""

    def __init__(
        self, message: str, code: grpc.StatusCode | None = None, retry_after: float | None = None
    ) -> None:
        super().__init__(message)
        self.code, self.retry_after = code, retry_after
