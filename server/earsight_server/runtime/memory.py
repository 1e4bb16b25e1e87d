"""Keeps a server that runs for months from creeping upwards in memory."""

import asyncio
import ctypes
import gc
import platform

TIDY_SECONDS = 10.0


def freeze_modules() -> None:
    """Call it before any model is loaded. A collection then has few objects to look at."""
    gc.freeze()


async def collect_garbage() -> None:
    """A finished stream's decoders and frames lie in cycles. They are large, and few, so Python's
    collector seldom comes for them. And glibc keeps what each short-lived thread has freed."""
    trim = ctypes.CDLL(None).malloc_trim if platform.libc_ver()[0] == "glibc" else None
    while True:
        await asyncio.sleep(TIDY_SECONDS)
        gc.collect()
        if trim:
            await asyncio.to_thread(trim, 0)
