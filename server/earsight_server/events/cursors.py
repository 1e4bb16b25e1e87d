"""An event's `seq`: where it lies among its stream's."""

import re
import time

from earsight_server.errors import BadInput


def cursor(epoch: int, count: int) -> str:
    return f"{epoch}-{count:010d}"


def parse_cursor(seq: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"([0-9]{1,20})-([0-9]{1,20})", seq)):
        raise BadInput(f"{seq[:50]!r} is not the seq of an event")
    return int(match[1]), int(match[2])


def new_epoch() -> int:
    return time.time_ns() // 1000
