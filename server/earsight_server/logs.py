"""Log lines that name their stream, as text or as JSON."""

import json
import logging
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any

stream_id: ContextVar[str] = ContextVar("stream_id", default="")


def _fields(record: logging.LogRecord) -> dict[str, Any]:
    fields = {"stream": stream_id.get(), **getattr(record, "fields", {})}
    return {name: value for name, value in fields.items() if value != ""}


class _Text(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        pairs = (f"{name}={json.dumps(value)}" for name, value in _fields(record).items())
        return " ".join([record.message, *pairs])


class _Json(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        line = {"time": time, "level": record.levelname.lower(), "message": record.getMessage()}
        trace = {"exception": self.formatException(record.exc_info)} if record.exc_info else {}
        return json.dumps(line | _fields(record) | trace)


def configure(format: str, level: int = logging.INFO) -> None:
    handler, logger = logging.StreamHandler(), logging.getLogger(__package__)
    handler.setFormatter(_Json() if format == "json" else _Text())
    logger.handlers, logger.propagate = [handler], False
    logger.setLevel(level)
    logging.captureWarnings(True)
    logging.root.handlers = [handler]  # For the libraries' warnings.
    # Its lines about a malformed request quote that request, with its token.
    logging.getLogger("aiohttp").setLevel(logging.CRITICAL)
