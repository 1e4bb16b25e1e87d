"""Limits and timings on which the client and the server must agree."""

from ipaddress import ip_address

MAX_MESSAGE_BYTES = 16 * 2**20
MAX_NAME_LENGTH = 256
MAX_TOP_SCORES = 50
MAX_QUESTION_LENGTH = 500
MIN_RATE, MAX_RATE = 8_000, 192_000  # Samples a second.
MAX_PAGE_SIZE = 1000
MIN_HEARTBEAT_SECONDS, HEARTBEAT_SECONDS = 0.5, 5.0
DEFAULT_PORT = 50051
ID_HEADER, RETRY_HEADER = "earsight-stream-id", "grpc-retry-pushback-ms"

CHANNEL_OPTIONS = (
    ("grpc.max_receive_message_length", MAX_MESSAGE_BYTES),
    ("grpc.keepalive_time_ms", 20_000),
    ("grpc.keepalive_timeout_ms", 20_000),
    ("grpc.keepalive_permit_without_calls", 1),
    ("grpc.http2.max_pings_without_data", 0),
    ("grpc.http2.max_ping_strikes", 0),
)


def is_loopback(host: str) -> bool:
    """Where neither end needs TLS."""
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
