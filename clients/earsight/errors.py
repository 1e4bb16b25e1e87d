"""The one error that the client raises."""

import grpc


class EarsightError(Exception):
    """`code` is the call's gRPC status, or None if the fault was on this side."""

    def __init__(self, message: str, code: grpc.StatusCode | None = None) -> None:
        super().__init__(message)
        self.code = code
